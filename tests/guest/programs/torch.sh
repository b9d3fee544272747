# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Debian's PyTorch over Gloo's ibverbs transport; see helpers/pytorch/cases.py.

TORCH_ROOT=$(lab/image torch) || return

for folder in dev proc sys tmp; do
	mount --rbind "/$folder" "$TORCH_ROOT/$folder" || return
done
mount --bind /etc/hosts "$TORCH_ROOT/etc/hosts" && mount --bind . "$TORCH_ROOT/mnt" || return

# Debian builds PyTorch without libuv.
meet
tbv prove -- tbv env --gloo ibverbs -- env USE_LIBUV=0 OMP_NUM_THREADS=1 HF_HUB_OFFLINE=1 \
	PYTHONWARNINGS=ignore PYTHONDONTWRITEBYTECODE=1 TEST_ONLY="$TEST_ONLY" \
	unshare --root "$TORCH_ROOT" --wd /mnt tests/guest/programs/helpers/pytorch/cases.py \
	$((LAB_HOST - 1)) "$SERVER_ON_CABLE" build/programs/tiny-qwen examples/fine_tune.py |
	tee /tmp/torch
check torch.proven grep -q '^proven: ' /tmp/torch
