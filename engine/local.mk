noinst_LIBRARIES += libengine.a
libengine_a_SOURCES = \
	engine/settings.c engine/settings.h
ENGINE_LIBS = libengine.a $(DB_LIBS) $(SSH2_LIBS) $(CRYPTO_LIBS) $(EV_LIBS) $(CONFIG_LIBS)
