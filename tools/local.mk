bin_PROGRAMS = railyard
railyard_SOURCES = \
	tools/main.c \
	tools/verb.c tools/verb.h
railyard_LDADD = $(ENGINE_LIBS)

# The verbs that xCAT has as commands; each is installed as a link too.
XCAT_VERBS =

include tools/definitions.mk
