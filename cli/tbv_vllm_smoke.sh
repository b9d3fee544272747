#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# tbv vllm --smoke, under the name and flags that users of Hellas's driver know.
set -euo pipefail

usage() {
	cat <<-EOT
		Usage: ${0##*/} --hosts A,B [OPTION]... [-- VLLM ARGUMENT...]

		Runs a tiny tensor-parallel job with dummy weights, and fails unless it used RDMA.

		  --hosts A,B               as ssh knows them
		  --model MODEL             a folder or a Hugging Face name; default $model
		  --iface NAME              for set-up traffic; by default the device's own
		  --hca DEVICE              by default the best active one
		  --wrapper DIR             take vllm from DIR/bin
		  --transport native        the only one
		  --require-rdma 0|1|auto   auto, the default, requires it with several hosts
		  --ssh COMMAND, --ssh-opts OPTIONS, --container NAME, --dry-run

		TBV_VLLM_HOSTS and the like give the defaults. See tbv vllm --help.
	EOT
}

misuse() {
	printf '%s: %s\n' "${0##*/}" "${1//[![:print:]]/?}" >&2
	exit 2
}

model=${TBV_VLLM_MODEL:-Qwen/Qwen3-0.6B}
hosts=${TBV_VLLM_HOSTS-}
iface=${TBV_VLLM_IFACE-}
hca=${TBV_VLLM_HCA-}
wrapper=${TBV_VLLM_WRAPPER-}
transport=${TBV_VLLM_TRANSPORT:-native}
require_rdma=${TBV_VLLM_REQUIRE_RDMA:-auto}
ssh=${TBV_SSH:-ssh} ssh_opts='' container=''
options=()

while (($#)); do
	case $1 in
	--) shift && break ;;
	-h | --help) usage && exit ;;
	--dry-run) options+=("$1") && shift ;;
	--*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" ;;
	--hosts | --model | --iface | --hca | --wrapper | --transport | --require-rdma | \
		--ssh | --ssh-opts | --container)
		(($# > 1)) || misuse "$1 needs a value"
		name=${1#--}
		printf -v "${name//-/_}" %s "$2"
		shift 2
		;;
	*) misuse "unknown option '$1'; see --help" ;;
	esac
done

[[ $hosts ]] || misuse "name the hosts, as in --hosts a,b"
[[ $model != -* ]] || misuse "'$model' is not a model"
[[ $transport == native ]] || misuse "--transport is native, not '$transport'"
case $require_rdma in
0) options+=(--min 0) ;;
1) ;;
auto) [[ $hosts == *,* ]] || options+=(--min 0) ;;
*) misuse "--require-rdma is 0, 1 or auto, not '$require_rdma'" ;;
esac

# That driver made a device for each rail; this one makes one for all.
if [[ $hca =~ ^=?usb4_rdma[0-9]*(,usb4_rdma[0-9]+)*$ ]]; then
	hca=tbv0
fi
[[ -z $hca ]] || options+=(--device "${hca#=}")
[[ -z $iface ]] || options+=(--interface "$iface")
[[ -z $wrapper ]] || options+=(--wrapper "$wrapper")
[[ -z $container ]] || options+=(--container "$container")

PATH=$(dirname "$0"):$PATH exec tbv vllm --smoke --hosts "$hosts" --ssh "$ssh $ssh_opts" \
	"${options[@]}" "$model" -- "$@"
