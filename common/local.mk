noinst_LIBRARIES += libcommon.a
libcommon_a_SOURCES = \
	common/address.c common/address.h \
	common/alloc.c common/alloc.h \
	common/base64.c common/base64.h \
	common/bootkit/kit.c common/bootkit/kit.h \
	common/bootkit/reboots.c common/bootkit/reboots.h \
	common/bootkit/rooted.c common/bootkit/rooted.h \
	common/bootkit/units.c common/bootkit/units.h \
	common/buffer.c common/buffer.h \
	common/call.c common/call.h \
	common/clock.c common/clock.h \
	common/content/digest.c common/content/digest.h \
	common/content/lines.c common/content/lines.h \
	common/content/manifest.c common/content/manifest.h \
	common/content/memo.c common/content/memo.h \
	common/error.c common/error.h \
	common/file.c common/file.h \
	common/hash.h \
	common/nic/bond.c common/nic/bond.h \
	common/nic/column.c common/nic/column.h \
	common/nic/network.c common/nic/network.h \
	common/nic/nic.c common/nic/nic.h \
	common/nic/params.c common/nic/params.h \
	common/nic/stack.c common/nic/stack.h \
	common/spool.c common/spool.h \
	common/stock_files.h \
	common/strlist.c common/strlist.h \
	common/suggest.c common/suggest.h \
	common/text.c common/text.h \
	common/wire/event.c common/wire/event.h \
	common/wire/frame.c common/wire/frame.h \
	common/wire/guard.c common/wire/guard.h \
	common/wire/job.c common/wire/job.h \
	common/wire/job_boot.c common/wire/job_boot.h \
	common/wire/json.c common/wire/json.h \
	common/wire/report.c common/wire/report.h
