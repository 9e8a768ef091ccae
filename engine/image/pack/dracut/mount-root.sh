#!/bin/sh
# dracut sources this hook, so the work is done in a process of its own.
/sbin/railyard-root "$NEWROOT"
/sbin/railyard-selinux "$NEWROOT"
