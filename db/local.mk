noinst_LIBRARIES += libdb.a
libdb_a_SOURCES = \
	db/cluster/addresses.c db/cluster/addresses.h \
	db/cluster/cluster.c db/cluster/cluster.h \
	db/cluster/define.c db/cluster/define.h \
	db/expression/evaluate.c \
	db/expression/expression.c db/expression/expression.h \
	db/expression/formula.h \
	db/expression/functions.c \
	db/expression/parse.c \
	db/expression/pattern.c db/expression/pattern.h \
	db/formats/stanza.c db/formats/stanza.h \
	db/formats/table.c db/formats/table.h \
	db/input/host.c db/input/host.h \
	db/input/input.c db/input/input.h \
	db/limits.h \
	db/noderange/fold.c \
	db/noderange/noderange.c db/noderange/noderange.h \
	db/noderange/sequence.c db/noderange/sequence.h \
	db/noderange/words.c db/noderange/words.h \
	db/objects/assign.c db/objects/assign.h \
	db/objects/attributes.c \
	db/objects/cache.c db/objects/cache.h \
	db/objects/condition.c db/objects/condition.h \
	db/objects/describe.c db/objects/describe.h \
	db/objects/edit.c db/objects/edit.h \
	db/objects/group.c db/objects/group.h \
	db/objects/names.c db/objects/names.h \
	db/objects/object.c db/objects/object.h \
	db/objects/removal.c db/objects/removal.h \
	db/objects/select.c db/objects/select.h \
	db/runs/drift.c db/runs/drift.h \
	db/runs/file.c \
	db/runs/internal.h \
	db/runs/owed.c db/runs/owed.h \
	db/runs/read.c \
	db/runs/request.c db/runs/request.h \
	db/runs/runs.h \
	db/runs/upgrade.c \
	db/runs/write.c \
	db/host_lock.c db/host_lock.h \
	db/sql.c db/sql.h \
	db/store/commit.c \
	db/store/csv.c db/store/csv.h \
	db/store/db.c db/store/db.h \
	db/store/expiry.c \
	db/store/history.c db/store/history.h \
	db/store/internal.h \
	db/store/keys.c \
	db/store/notes.c \
	db/store/rows.c db/store/rows.h \
	db/store/schema.c db/store/schema.h \
	db/store/secrets.c db/store/secrets.h \
	db/store/state.c db/store/state.h \
	db/store/tables.c \
	db/store/types.c db/store/types.h \
	db/store/undo.c \
	db/store/upgrade.c \
	db/store/validate.c db/store/validate.h
DB_LIBS = libdb.a libcommon.a $(SQLITE_LIBS) $(PCRE2_LIBS) $(CSV_LIBS) $(JANSSON_LIBS) $(MD_LIBS)
