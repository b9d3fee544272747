# SPDX-License-Identifier: GPL-2.0-only OR MIT
name: A result or a fault on real hardware
description: Whether it worked or not, this is what the project lacks most.
body:
  - type: textarea
    id: report
    attributes:
      label: The report
      description: >-
        Run `tbv report --hosts all` on one host, and drop `tbv-report.json` here. With no SSH, as on
        the live stick, run `tbv report --wait` on the other hosts and `tbv report HOST` on one. The
        file has host names and addresses, and no secret. If no link comes up, attach a plain
        `sudo tbv report` from each host.
    validations:
      required: true
  - type: input
    id: cables
    attributes:
      label: The cables
      description: Their make and length, and any dock or hub between the hosts.
  - type: textarea
    id: story
    attributes:
      label: What you ran, and what happened
      description: For a job with NCCL or RCCL, attach its log with `NCCL_DEBUG=INFO` too.
