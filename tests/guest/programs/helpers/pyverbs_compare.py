#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Runs rdma-core's test suite on a device and compares it with soft-RoCE.

What the device does not pass is run on soft-RoCE too. If it passes there, a
skip counts as a failure.

A failing test can crash the interpreter, so each gets a process of its own.
They are forked after the imports, which take seconds in an emulated guest.
"""
import argparse
import collections
import fnmatch
import gc
import importlib
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import unittest

SECONDS_PER_TEST = 60
# The device has no on-demand paging, which soft-RoCE has.
MAY_SKIP = "test_odp.*"
# Soft-RoCE must pass this one, or a broken reference would excuse every skip.
PROBE = "test_cq_events.CqEventsTestCase.test_cq_events_rc"

Outcome = collections.namedtuple("Outcome", "verdict reason")


def each_test(suite):
    for item in suite:
        if isinstance(item, unittest.TestSuite):
            yield from each_test(item)
        else:
            yield item


def load_suite(folder):
    """Returns the suite's tests by name, and its settings."""
    sys.path[:0] = [folder, os.path.join(folder, "tests")]
    del sys.argv[1:]
    parser = importlib.import_module("args_parser").parser
    parser.parse_args()
    package = importlib.import_module("tests")
    suite = unittest.defaultTestLoader.loadTestsFromModule(package)
    tests = {t.id().removeprefix("tests."): t for t in each_test(suite)}
    return tests, parser.args


def run_in_child(test, report):
    os.setsid()
    # pyverbs' destructors complain when they run after the device is closed.
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), sys.stderr.fileno())
    random.seed(test.id())
    result = unittest.TestResult()
    # A test reads the device's name when it is constructed.
    type(test)(test.id().rpartition(".")[2]).run(result)

    problems = result.errors + result.failures
    if problems:
        trace = problems[0][1].strip()
        print(trace, flush=True)
        report.write("FAIL " + trace.splitlines()[-1][:200])
    elif result.skipped:
        report.write("SKIP " + " ".join(result.skipped[0][1].split()))
    else:
        report.write("PASS ")
    report.flush()


def run(test, settings, device):
    settings["dev"] = device
    with tempfile.TemporaryFile("w+") as report:
        child = multiprocessing.get_context("fork").Process(
            target=run_in_child, args=(test, report))
        child.start()
        child.join(SECONDS_PER_TEST)
        if child.exitcode is None:
            os.killpg(child.pid, signal.SIGKILL)
            child.join()
            return Outcome("FAIL", f"still ran after {SECONDS_PER_TEST} s")
        if child.exitcode:
            return Outcome("FAIL", f"Python ended with {child.exitcode}")
        report.seek(0)
        return Outcome(*report.read().split(" ", 1))


def judge(name, ours, reference):
    reason = f"{ours.reason} (soft-RoCE: {reference.verdict.lower()})"
    if reference.verdict == "PASS" and not fnmatch.fnmatch(name, MAY_SKIP):
        return Outcome("FAIL", reason)
    return Outcome(ours.verdict, reason)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder that holds tests/")
    parser.add_argument("device")
    parser.add_argument("reference", help="the soft-RoCE device")
    parser.add_argument("--host", type=int, default=1,
                        help="which share of the tests to run, from 1")
    parser.add_argument("--hosts", type=int, default=1)
    parser.add_argument("--only", default="*", help="a pattern of test names")
    return parser.parse_args()


def main():
    args = parse_arguments()
    tests, settings = load_suite(args.folder)
    # Keeps each child's collector from copying the parent's pages.
    gc.freeze()

    probe = run(tests[PROBE], settings, args.reference)
    if probe.verdict != "PASS":
        print(f"FAIL pyverbs.reference: {probe.reason}")
        return 1

    failed = False
    for name in list(tests)[args.host - 1::args.hosts]:
        if not fnmatch.fnmatch(f"pyverbs.{name}", args.only):
            continue
        outcome = run(tests[name], settings, args.device)
        if outcome.verdict == "PASS":
            print(f"PASS pyverbs.{name}", flush=True)
            continue
        reference = run(tests[name], settings, args.reference)
        verdict, reason = judge(name, outcome, reference)
        print(f"{verdict} pyverbs.{name}: {reason}", flush=True)
        failed |= verdict == "FAIL"
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
