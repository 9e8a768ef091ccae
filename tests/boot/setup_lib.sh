# shellcheck shell=bash
# Helpers for the tests of "railyard init": a management node on which the daemons have just been
# installed, with the configuration that Debian ships. They work in mgmthost and in a guest.
# shellcheck source=lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

layer() { "$TESTS_DIR/rigs/unpack" "$1"; }

# install_config PACKAGE...: does what the packages' scripts would do. $layers_of has the folders
# of the packages, if they were looked up before HOME changed.
declare -A layers_of
install_config() {
    local package module
    for package; do
        cp -a "${layers_of[$package]:-$(layer "$package")}/etc/." /etc
        case $package in
        dnsmasq)
            id dnsmasq &>/dev/null || echo 'dnsmasq:x:953:65534::/var/lib/misc:/usr/sbin/nologin' >>/etc/passwd
            ;;
        nginx)
            mkdir -p /var/{lib,log}/nginx /var/www/html
            ln -sf ../sites-available/default /etc/nginx/sites-enabled
            ;;
        apache2)
            mkdir -p /var/log/apache2 /var/www/html
            [[ -e /etc/mime.types ]] || touch /etc/mime.types
            for module in mpm_event authz_core authz_host access_compat alias dir autoindex mime status; do
                ln -sfr /etc/apache2/mods-available/$module.* /etc/apache2/mods-enabled
            done
            ln -sfr /etc/apache2/conf-available/*.conf /etc/apache2/conf-enabled
            ln -sfr /etc/apache2/sites-available/000-default.conf /etc/apache2/sites-enabled
            ;;
        esac
    done
}

# enter_new_host "PACKAGE...": starts the script again in mgmthost, with Railyard installed as by
# "make install", a stand-in for systemd, and a home for root that is not the host's.
enter_new_host() {
    local package
    enter_management "$1"
    for package in $1; do layers_of[$package]=$(layer "$package"); done
    cp -a "$STAGE/." /
    mkdir -p /run/systemd/system /run/bin
    ln -s "$TESTS_DIR/rigs/systemctl" /run/bin
    export XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache}
    export HOME=/run/home PATH=/run/bin:$PATH XCATROOT=/run/xcat
}

# The state directory that the boot server's unit uses.
default_state() { sed -n 's/^ReadWritePaths=-//p' "$(find "$STAGE" -name railyard-serve.service)"; }
