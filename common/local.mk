noinst_LIBRARIES += libcommon.a
libcommon_a_SOURCES = \
	common/address.c common/address.h \
	common/alloc.c common/alloc.h \
	common/buffer.c common/buffer.h \
	common/error.c common/error.h \
	common/file.c common/file.h \
	common/hash.h \
	common/nic/column.c common/nic/column.h \
	common/nic/network.c common/nic/network.h \
	common/nic/nic.c common/nic/nic.h \
	common/nic/params.c common/nic/params.h \
	common/nic/stack.c common/nic/stack.h \
	common/strlist.c common/strlist.h \
	common/suggest.c common/suggest.h \
	common/text.c common/text.h
