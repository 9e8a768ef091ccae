noinst_LIBRARIES += libengine.a
libengine_a_SOURCES = \
	engine/job/custom_scripts.c engine/job/custom_scripts.h \
	engine/job/roster.c engine/job/roster.h \
	engine/job/script_list.c engine/job/script_list.h \
	engine/job/variables.c engine/job/variables.h \
	engine/run/bootstrap.c engine/run/bootstrap.h \
	engine/run/exchange.c engine/run/exchange.h \
	engine/run/fanout.c engine/run/fanout.h \
	engine/run/programs.c engine/run/programs.h \
	engine/run/rejoin.c engine/run/rejoin.h \
	engine/run/update.c engine/run/update.h \
	engine/settings.c engine/settings.h \
	engine/ssh/agent.c engine/ssh/agent.h \
	engine/ssh/blob.c engine/ssh/blob.h \
	engine/ssh/channel.c \
	engine/ssh/client.c engine/ssh/client.h \
	engine/ssh/connect.c \
	engine/ssh/keyring.c engine/ssh/keyring.h \
	engine/ssh/known_hosts.c engine/ssh/known_hosts.h \
	engine/ssh/login.c \
	engine/ssh/private_key.c engine/ssh/private_key.h \
	engine/ssh/resolver.c engine/ssh/resolver.h \
	engine/ssh/session.c engine/ssh/session.h \
	engine/ssh/socket.c engine/ssh/socket.h \
	engine/ssh/ssh.h \
	engine/ssh/trust.c engine/ssh/trust.h
ENGINE_LIBS = libengine.a $(DB_LIBS) $(SSH2_LIBS) $(CRYPTO_LIBS) $(EV_LIBS) $(CONFIG_LIBS)

include engine/boot.mk
include engine/definitions.mk
