#!/bin/sh
# Tells dracut that mount-root.sh provides the root.
# shellcheck disable=SC2034  # dracut reads the variables
root=railyard rootok=1
