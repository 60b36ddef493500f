# shellcheck shell=bash
# Hosts, and the two that always run: the mirror and the shared master.
# $LAB/hosts/ADDRESS is what the mirror knows of a host: its checkout, its faults and its requests.

MIRROR_ADDRESS=$NETWORK_PREFIX.0.2
MASTER_ADDRESS=$NETWORK_PREFIX.0.3

boot_image() { echo "$NETWORK:$(basename "$(readlink "$BUILT/boot")")"; }

# host_arguments IMAGE [MASTER_ADDRESS]: fills docker_args with all that `docker run` needs, the image last.
host_arguments() {
  local root program name
  root=$(readlink -e "$BUILT"/*/images/"$1") || die "no step has built an image named $1"
  docker_args=(--label "$NETWORK" --network "$NETWORK" --dns 127.0.0.1 --cgroupns private --cap-add SYS_ADMIN
    --tmpfs "/run:exec,mode=755" --tmpfs /run/lock --stop-timeout 0
    --volume /lab-disk --volume "$root:/lab-image:ro" --volume "$(readlink "$BUILT/runtime")/salt:/lab/runtime:ro"
    --add-host "salt:${2:-$MASTER_ADDRESS}")
  for name in mirror downloads.mirror untrusted-mirror packages.broadcom.com github.com; do
    docker_args+=(--add-host "$name:$MIRROR_ADDRESS")
  done
  for program in "${MINION_BOOTSTRAP:-}" "$HERE"/../../target/*/debug/minion-bootstrap; do
    [[ -f $program ]] && docker_args+=(--volume "$(readlink -f "$program"):/lab/bin/minion-bootstrap:ro") && break
  done
  program=${MINION_BOOTSTRAP_EXE:-$HERE/../../target/cross/x86_64-pc-windows-gnu/debug/minion-bootstrap.exe}
  if [[ $1 == windows && -f $program ]]; then
    docker_args+=(--volume "$(readlink -f "$program"):/lab/bin/minion-bootstrap.exe:ro")
  fi
  docker_args+=("$(boot_image)")
}

# Every host gets an address that none had before it, so that it keeps it over a reboot and has a log of its own.
reserve_address() {
  local address
  while address=$NETWORK_PREFIX.$((SRANDOM % 250 + 1)).$((SRANDOM % 250 + 1)); do
    mkdir "$LAB/hosts/$address" 2>/dev/null && break
  done
  echo "$address"
}

# boot_host NAME [--image NAME] [--master ADDRESS] [--address ADDRESS] [--init COMMAND] [--clone HOST] [--own-disk]
#   [DOCKER OPTION...]
boot_host() {
  local name=$1 image=debian-12 master='' address='' original='' disk='' options=()
  shift
  while (($#)); do
    case $1 in
      --image) image=$2 && shift ;;
      --master) master=$2 && shift ;;
      --address) address=$2 && shift ;;
      --init) options+=(--env "LAB_INIT=$2") && shift ;;
      --clone) original=$2 && shift ;;
      --own-disk) make_disk "$name" && disk=$LAB/disks/$name ;;
      *) options+=("$1") ;;
    esac
    shift
  done
  [[ -n $address ]] || { address=$(reserve_address) && ln -s "$BUILT" "$LAB/hosts/$address/checkout"; }
  host_arguments "$image" "$master"
  if [[ -n $disk ]]; then
    docker_args=(--env LAB_DISK= "${docker_args[@]/#\/lab-disk/$disk:/lab-disk}")
  fi
  docker create --name "$name" --hostname "$name" --ip "$address" "${options[@]}" "${docker_args[@]}" 2>&1 >/dev/null |
    sed '/^WARNING: Localhost DNS/d' >&2
  [[ -z $original ]] || cp -a "$(disk_of "$original")/changes" "$(disk_of "$name")/"
  start_host "$name"
  [[ -z $disk ]] || sync --file-system "$disk"
  echo "$address"
}

disk_of() { docker inspect --format '{{range .Mounts}}{{if eq .Destination "/lab-disk"}}{{.Source}}{{end}}{{end}}' "$1"; }

# An image with another init than systemd may bring /etc/lab-booted, a program that succeeds once it is up.
start_host() {
  local deadline=$((SECONDS + 180))
  docker start "$1" >/dev/null
  # shellcheck disable=SC2016
  until docker exec "$1" sh -c '
    [ ! -e /lab-init ] || exit 1
    [ ! -x /etc/lab-booted ] || exec /etc/lab-booted
    case $(readlink -f "${LAB_INIT:-/sbin/init}") in
      */systemd) timeout 170 systemctl is-system-running --wait | grep -Eq "running|degraded" ;;
    esac' &>/dev/null; do
    if ((SECONDS > deadline)) || ! is_running "$1"; then
      docker logs --tail 20 "$1" >&2
      die "$1 did not boot"
    fi
    sleep 0.2
  done
}

is_running() { [[ $(docker inspect --format '{{.State.Running}}' "$1" 2>/dev/null) == true ]]; }

reboot_host() {
  docker kill "$1" >/dev/null
  docker wait "$1" >/dev/null
  start_host "$1"
}

remove_hosts() {
  local name
  docker rm --force --volumes "$@" >/dev/null
  for name in "$@"; do remove_disk "$name"; done
}

# keep_running STEP OPTION...: a server whose step has changed is replaced, but only while no host could be using it.
keep_running() {
  local name=$NETWORK-$1 step
  step=$(readlink "$BUILT/$1")
  if is_running "$name"; then
    [[ $(docker inspect --format '{{.Config.Labels.built}}' "$name") != "$step" ]] || return 0
    (($(docker ps --quiet --filter "label=$NETWORK" | wc -l) <= 2)) || return 0
  fi
  remove_hosts "$name" 2>/dev/null || true
  boot_host "$name" --image "$1" --label "built=$step" "${@:2}" >/dev/null
}

lab_up() (
  exec 9>"$LAB/up.lock"
  flock 9
  mkdir -p "$LAB/hosts"
  touch "$BUILT"
  docker image inspect "$(boot_image)" &>/dev/null ||
    docker import --change 'ENV container=docker PATH=/lab/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' \
      --change 'CMD ["/lab-init"]' "$BUILT/boot/image.tar" "$(boot_image)" >/dev/null
  docker network inspect "$NETWORK" &>/dev/null ||
    docker network create --internal --subnet "$NETWORK_PREFIX.0.0/16" --ip-range "$NETWORK_PREFIX.255.0/24" \
      --gateway "$NETWORK_PREFIX.0.1" "$NETWORK" >/dev/null
  keep_running mirror --address "$MIRROR_ADDRESS" --volume "$LAB:$LAB:ro" --volume "$LAB/hosts:$LAB/hosts" \
    --init "/lab/runtime/bin/python3 /srv/mirror/server.py $LAB"
  keep_running master --address "$MASTER_ADDRESS"
  docker exec "$NETWORK-master" timeout 120 bash -c \
    'until : <>/dev/tcp/mirror/443 <>/dev/tcp/127.0.0.1/4506; do sleep 0.2; done' 2>/dev/null ||
    die "the mirror or the master does not answer"
)

lab_down() {
  local image
  docker ps --all --quiet --filter "label=$NETWORK" | xargs -r docker rm --force --volumes >/dev/null
  docker network rm "$NETWORK" &>/dev/null || true
  for image in "$LAB"/disks/*.img; do remove_disk "$(basename "$image" .img)"; done
  rm -rf "$LAB/hosts"
}
