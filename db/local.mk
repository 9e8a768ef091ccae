noinst_LIBRARIES += libdb.a
libdb_a_SOURCES =
DB_LIBS = libdb.a libcommon.a $(SQLITE_LIBS) $(PCRE2_LIBS) $(JANSSON_LIBS)
