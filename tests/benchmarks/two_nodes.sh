#!/usr/bin/env bash
# DDP between two Ray nodes in network namespaces of their own, on a link of 1 Gbit/s. It needs root.
#
#   tests/benchmarks/two_nodes.sh --data reviews.csv --model mpcar --epochs 3
#
# The options are those of `raytrain train`. The second node cannot see the first one's cache.
set -euo pipefail
if [[ $$ != 1 ]]; then # every process, address and mount then ends with this script
  exec unshare --net --pid --fork --mount-proc --kill-child bash "$0" "$@"
fi

folder=$(mktemp -d /tmp/nodes.XXXX)
trap 'rm -rf "$folder"' EXIT
mkdir "$folder/cache"
echo '{}' >"$folder/ray_bootstrap_config.yaml" # or Ray's dashboard looks for a cloud
export HOME=$folder RAY_TMPDIR=$folder RAYTRAIN_CACHE=$folder/cache OMP_NUM_THREADS=1
export RAY_USAGE_STATS_ENABLED=0 GLOO_SOCKET_IFNAME=wire
export RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 # or Ray looks for its own address by way of 8.8.8.8
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN=$RANDOM$RANDOM$RANDOM

unshare --net --mount sleep infinity &
second=(nsenter --target $! --net --mount --wd="$PWD")
sleep 1
ip link add wire type veth peer name wire netns $!
connect() {
  "${@:2}" sh -c "ip link set lo up && ip address add $1/24 dev wire && ip link set wire up &&
    tc qdisc add dev wire root tbf rate 1gbit burst 256kb latency 50ms"
}
connect 10.9.0.1 env
connect 10.9.0.2 "${second[@]}"
"${second[@]}" mount -t tmpfs none "$RAYTRAIN_CACHE"

node=(--num-cpus=1 --object-store-memory=1000000000)
ray start --head --node-ip-address=10.9.0.1 --include-dashboard=false "${node[@]}" >/dev/null
# Only the check that refuses a second node is lifted.
joining='from ray._private import ray_constants as c, services as s; from ray.scripts.scripts import main
c.ENABLE_RAY_CLUSTER, s.get_node_ip_address = True, lambda *_: "10.9.0.2"; main()'
"${second[@]}" python -c "$joining" start --address=10.9.0.1:6379 --node-ip-address=10.9.0.2 "${node[@]}" >/dev/null
RAY_ADDRESS=10.9.0.1:6379 raytrain train --workers 2 --out "$folder/model" "$@"
echo "The second node fetched $("${second[@]}" du -sh "$RAYTRAIN_CACHE" | cut -f1), and sent:"
"${second[@]}" tc -s qdisc show dev wire
