#!/usr/bin/env bash
# test.sh [-test.FLAG...]
#
# Builds the image from the Dockerfile, starts a cluster with Argo Workflows, runs test/kubernetes in it, and takes it down.
# Needs root, buildah, and what cluster.sh lists.
set -euo pipefail
cd "$(dirname "$0")/../.."

scratch=$(mktemp -d)
export CLUSTER_DIR=$scratch/cluster BUILD_DIR=$scratch/build
trap 'test/cluster/cluster.sh down && rm -rf "$scratch"' EXIT
trap 'exit 1' INT TERM

# The cluster has no network, so everything is fetched and built first.
go mod download
test/cluster/build-image.sh . tenon:test "$scratch/tenon.tar"
size=$(stat -c %s "$scratch/tenon.tar")
echo "the image is $((size / 1000000)) MB"
((size < 100000000))
test/cluster/argo.sh build
go test -c -tags kubernetes -o "$scratch/kubernetes.test" ./test/kubernetes

test/cluster/cluster.sh up
test/cluster/cluster.sh load "$scratch/tenon.tar"
test/cluster/argo.sh start
TENON_TEST_IMAGE=localhost/tenon:test test/cluster/cluster.sh exec \
	env -C test/kubernetes "$scratch/kubernetes.test" -test.v -test.parallel 6 -test.timeout 20m "$@"
