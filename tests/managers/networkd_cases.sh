# shellcheck shell=bash
# What holds wherever systemd-networkd configures the links, also under netplan.

# Only a networkd that has taken the bridge over puts a member back that is plugged in again.
test_networkd_takes_over_a_new_bridge_as_it_is() {
    installed
    export NICIPS='br0!10.8.0.6' NICTYPES='br0!bridge' NICDEVICES='br0!ens1f1'
    # A late message about its carrier would tell networkd of the bridge by chance.
    succeeds apply --wait 60 --no-persist
    soon grep -qx up /sys/class/net/br0/operstate
    succeeds apply --wait 60
    soon networkd_has ens1f1 configured
    equal "$(</sys/class/net/br0/address)" "$(</sys/class/net/ens1f1/address)"
    NICIPS='br0!10.8.0.7' succeeds apply --wait 60
    ip -batch - <<<$'link delete ens1f1\nlink add ens1f1 type veth peer name p1 netns peer'
    soon test -e /sys/class/net/br0/brif/ens1f1
}
