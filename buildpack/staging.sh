# What the scripts of both contracts share.
# shellcheck shell=bash

buildpack=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
declare -r buildpack

# has_job_file APP
has_job_file() {
    [[ -n ${STINT_FILE:-} || -f $1/stint.yml || -f $1/stint.yaml ]] || compgen -G "$1/jobs/*.y*ml" >/dev/null
}

# install_stint FOLDER
install_stint() {
    install -D -m 755 "$buildpack/payload/stint" "$1/bin/stint"
    install -m 644 "$buildpack/payload/NOTICES" "$1/NOTICES"
    echo "-----> Installed $("$1/bin/stint" --version)"
}

# check_job_file APP: a bad job file fails the push, not tonight's task.
check_job_file() {
    echo "-----> Checking the job file"
    (cd "$1" && "$buildpack/payload/stint" validate 2>&1)
}
