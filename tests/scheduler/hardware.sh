# shellcheck shell=bash
# Stand-ins for the hardware of a namespace node: files in the layout of sysfs, mounted over it.

# cover NODE FOLDER: an empty folder there, of which it prints the path from outside.
cover() {
    local place
    place=$(root_of "$1")$2
    if [[ -e $place/.covered ]]; then rm -rf "${place:?}"/*; else on "$1" mount -t tmpfs none "$2"; fi
    touch "$place/.covered"
    echo "$place"
}

# pci_devices NODE [VENDOR:DEVICE:CLASS]...
pci_devices() {
    local bus entry folder slot=0 vendor device class
    bus=$(cover "$1" /sys/bus)
    for entry in "${@:2}"; do
        IFS=: read -r vendor device class <<<"$entry"
        folder=$bus/pci/devices/0000:$((++slot + 10)):00.0
        mkdir -p "$folder"
        echo "0x$vendor" >"$folder/vendor"
        echo "0x$device" >"$folder/device"
        echo "0x${class}00" >"$folder/class"
    done
}

# rails NODE [GB/S | down]...: one adapter for each.
rails() {
    local classes rate folder number=0
    classes=$(cover "$1" /sys/class)
    for rate in "${@:2}"; do
        folder=$classes/infiniband/mlx5_$((number++))/ports/1
        mkdir -p "$folder"
        echo InfiniBand >"$folder/link_layer"
        if [[ $rate == down ]]; then echo '1: DOWN'; else echo '4: ACTIVE'; fi >"$folder/state"
        echo "${rate/down/10} Gb/sec (4X)" >"$folder/rate"
    done
}
