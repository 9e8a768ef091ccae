libdb_a_SOURCES += db/hardware.c db/hardware.h

libengine_a_SOURCES += \
	engine/scheduler/amounts.c engine/scheduler/amounts.h \
	engine/scheduler/ask.c engine/scheduler/ask.h \
	engine/scheduler/compare.c \
	engine/scheduler/fit.c engine/scheduler/fit.h \
	engine/scheduler/kube.c engine/scheduler/kube.h \
	engine/scheduler/kube_match.c \
	engine/scheduler/machines.c engine/scheduler/machines.h \
	engine/scheduler/slurm.c engine/scheduler/slurm.h \
	engine/scheduler/survey.c engine/scheduler/survey.h \
	engine/scheduler/volcano.h \
	engine/scheduler/volcano_advice.c \
	engine/scheduler/volcano_gang.c \
	engine/scheduler/volcano_read.c
