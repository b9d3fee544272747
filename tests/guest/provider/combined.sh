# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Write-combined buffers, and them alone, are read with streaming loads. It needs
# the image vgem and the newest kernel.

TRACING=/sys/kernel/tracing

streamed_reads() {
	awk '$1 == "streamed" { print $2 }' "$TRACING/kprobe_profile"
}

streams_only_these() {
	expect_at_least "the calls of the streaming copy" "$(streamed_reads)" 1
	expect_equal "the calls for cached memory" "$streamed_for_cached" 0
}

for name in drm drm_kms_helper drm_shmem_helper vgem; do
	insmod "/opt/vgem/$name.ko"
done
[[ -e /dev/dri/card0 ]] || return
mountpoint -q "$TRACING" || mount -t tracefs tracefs "$TRACING"
echo "p:streamed $MODULE:tbv_read_combined" >"$TRACING/kprobe_events"
echo 1 >"$TRACING/events/kprobes/streamed/enable"

provider_tests --prefix cached. dmabuf.transfers
streamed_for_cached=$(streamed_reads)
provider_tests 'combined.*'
check combined.streams streams_only_these

echo 0 >"$TRACING/events/kprobes/streamed/enable"
echo >"$TRACING/kprobe_events"
