# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# A few of the verbs tests, which between them reach each file of the provider.

verbs_tests 'extended.*' 'cq.*' 'srq.*' windows.type_1 nccl_replay.discovery \
	states.{send_before_rts_is_refused,error_flushes_in_order,reset_forgets_requests}
