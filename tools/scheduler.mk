railyard_SOURCES += \
	tools/scheduler/answer.c tools/scheduler/answer.h \
	tools/scheduler/fit.c \
	tools/scheduler/inquiry.c tools/scheduler/inquiry.h \
	tools/scheduler/resources.c \
	tools/scheduler/volcano.c tools/scheduler/volcano.h

dist_man_MANS += man/railyard-resources.1 man/railyard-fit.1
railyard_LDADD += $(SMARTCOLS_LIBS)
