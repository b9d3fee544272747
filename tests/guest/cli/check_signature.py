#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Usage: check_signature.py AGREED KEY KEY MESSAGE

Checks a cable's hello, as the router captured it, by docs/dev/wire-format.md.
"""
import hashlib
import sys

agreed, first, second, message = map(bytes.fromhex, sys.argv[1:])
hello = message[52:]

label = b"thunderbolt-ibverbs login".ljust(32, b"\0")
context = label + min(first, second) + max(first, second)
secret = hashlib.blake2s(context, key=agreed).digest()
expected = hashlib.blake2s(hello[:168] + bytes(64), key=secret).digest()[:16]
if hello[168:] != expected:
    sys.exit(f"the signature is {hello[168:].hex()}, not {expected.hex()}")
