# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# A section is {title, results}, as bench/engine writes it. The lab's also has
# the figures that its results are worked out from.

def transport_names: {
  usb4_rdma: "usb4_rdma0",
  soft_roce: "soft-RoCE on thunderbolt-net",
  tcp_on_tbv0: "TCP on tbv0",
  tcp_on_thunderbolt_net: "TCP on thunderbolt-net",
  direct: "Between neighbours",
  relayed: "Through one relay"
};

# Where both hosts give a figure, their sum counts.
def figures:
  [inputs | split("\t")
   | {measure: .[0], transport: .[1], size: (.[2] | tonumber), value: (.[3] | tonumber)}]
  | group_by([.measure, .transport, .size])
  | map(.[0] + {value: (map(.value) | add)});

# Gives nothing if that part has not run, and so no result that depends on it.
def figure($measure; $transport; $size):
  .[] | select(.measure == $measure and .transport == $transport and .size == $size) | .value;

def ours($measure; $size): figure($measure; "usb4_rdma"; $size);
def result($measure; $value; $unit): {$measure, $value, $unit};
def at_least($target): . + {at_least: $target, met: (.value >= $target)};
def at_most($target): . + {at_most: $target, met: (.value <= $target)};
def under($target): . + {under: $target, met: (.value < $target)};

def size_name:
  if . >= 1048576 then "\(. / 1048576) MiB"
  elif . % 1024 == 0 then "\(. / 1024) KiB"
  else "\(.) B" end;

def path_sum($provider):
  [.[] | select(.measure | startswith("path_\($provider)_")).value] | add // empty;

def lab_results: 1048576 as $mib |
  (result("Payload of one QP on four capped rails"; ours("capped_percent"; $mib); "%")
   | at_least(85)),
  (([4096, 3500], [$mib, 1450]) as [$size, $most]
   | result("Instructions per MiB in \($size | size_name) SENDs"; ours("mib_instructions"; $size) / 1000; "thousand")
   | at_most($most)),
  (result("A polled 64 B message one way, stock provider"; path_sum("stock"); "instructions") | at_most(4500)),
  (result("The same with our provider"; path_sum("own"); "instructions") | at_most(3500)),
  (result("A relayed MiB against a direct one, all hosts";
          figure("hop_instructions"; "relayed"; $mib) / figure("hop_instructions"; "direct"; $mib); "x")
   | at_most(2.5)),
  (result("A 4 KiB NFS read, against TCP on thunderbolt-net";
          ours("nfs_instructions"; 4096) / figure("nfs_instructions"; "tcp_on_thunderbolt_net"; 4096); "x")
   | at_most(1)),
  (result("Instructions per 64 B round trip, against soft-RoCE";
          ours("round_trip_instructions"; 64) / figure("round_trip_instructions"; "soft_roce"; 64); "x")
   | at_most(0.45)),
  (result("Instructions per MiB of iperf3, against thunderbolt-net";
          figure("mib_instructions"; "tcp_on_tbv0"; 65536)
          / figure("mib_instructions"; "tcp_on_thunderbolt_net"; 65536); "x")
   | at_most(1)),
  (result("A WRITE at the far end of 1 GiB, against offset 0";
          ours("operation_far_write"; 4096) / ours("operation_write"; 4096); "x")
   | at_most(1.3)),
  (result("Interrupts per frame in bulk, both hosts"; ours("frame_interrupts"; $mib); "")
   | under(0.05)),
  result("Register reads per frame in bulk, both hosts"; ours("frame_register_reads"; $mib); ""),
  (result("Register writes per frame in bulk, both hosts"; ours("frame_register_writes"; $mib); "")
   | at_most(0.35)),
  (result("Frames per 4 KiB WRITE, posted singly"; ours("message_frames"; 4096); "") | at_most(1.1)),
  (result("64 B WRITEs per frame, posted singly"; 1 / ours("message_frames"; 64); "") | at_least(8)),
  (result("Frames per 4 KiB WRITE, in lists of 16"; ours("listed_frames"; 4096); "") | at_most(1.1)),
  (result("64 B WRITEs per frame, in lists of 16"; 1 / ours("listed_frames"; 64); "") | at_least(8)),
  (result("Interrupts per exchange of 20 KiB, on a host"; ours("exchange_interrupts"; 20480); "")
   | at_most(0.2)),
  result("The same with poll_max_us=0"; ours("unpolled_exchange_interrupts"; 20480); ""),
  (result("Interrupts per busy-polled TCP exchange"; ours("socket_interrupts"; 20480); "") | at_most(0.2)),
  result("The same with poll_max_us=0"; ours("unpolled_socket_interrupts"; 20480); ""),
  result("Polling after a job's end, with poll_max_us=100000"; ours("polling_ends_ms"; 20480); "ms"),
  (result("Interrupts, wake-ups and allocations for 800 polled messages"; ours("path_events"; 64); "")
   | at_most(0)),
  result("The same with poll_us=0"; ours("unpolled_path_events"; 64); ""),
  (result("Wake-ups of an idle link"; ours("idle_wakeups"; 0); "/s") | under(20)),
  (result("Memory for each rail, the module's fixed share included"; ours("rail_mib"; 0); "MiB")
   | under(16)),
  (([2, "two hosts", 0.6], [4, "a ring of four", 0.4]) as [$hosts, $shape, $most]
   | "front_us_\($hosts)" as $front | "host_us_\($hosts)" as $host
   | (([figure($front; "rccl_simple", "rccl_ll"; 20480)] | min // empty) as $rccl
      | result("All-reduce of 20 KiB on \($shape), against RCCL's quicker protocol";
               ours($front; 20480) / $rccl; "x")
      | at_most($most)),
     ((map(select(.measure == $host).size) | unique[]) as $size
      | result("All-reduce of \($size | size_name) on \($shape), against Open MPI";
               ours($host; $size) / figure($host; "open_mpi"; $size); "x")
      | at_most(1)));

def lab: figures | select(length > 0)
  | {title: "Lab: emulated CPUs and routers", results: [lab_results], figures: .};

def results: {sections: .};

def rounded: if fabs >= 100 then round else (. * 1000 | round) / 1000 end;

def target:
  if .at_least then "at least \(.at_least | rounded)"
  elif .at_most then "at most \(.at_most | rounded)"
  elif .under then "under \(.under | rounded)"
  else "" end + if .met == false then ": **missed**" else "" end;

def row: "| " + (map(tostring) | join(" | ")) + " |";
def head: row, (map("---") | row);

def of($measure): [.sections[].figures[]? | select(.measure == $measure)];

def by_size($measure; $title): of($measure) | select(length > 0)
  | (map(.size) | unique) as $sizes
  | ([$title] + ($sizes | map(size_name)) | head),
    (group_by(.transport)[]
     | [transport_names[.[0].transport]] + [$sizes[] as $size | (.[] | select(.size == $size).value | rounded) // ""]
     | row),
    "";

def operation_names: {
  write: "WRITE", read: "READ", atomic: "Fetch and add", ud: "UD", uc: "UC", sges: "WRITE of 16 SGEs",
  qps: "WRITE on 64 QPs", far_write: "WRITE at the end of 1 GiB", connection: "A QP's life, with a SEND",
  registration: "Registering and freeing"
};

def operations: [.sections[].figures[]? | select(.measure | startswith("operation_"))] | select(length > 0)
  | (["Guest instructions for each", "usb4_rdma0", "soft-RoCE"] | head),
    (group_by([.measure, .size])[]
     | ["\(operation_names[.[0].measure | ltrimstr("operation_")]), \(.[0].size | size_name)"]
       + [("usb4_rdma", "soft_roce") as $transport | (.[] | select(.transport == $transport).value) // ""]
     | row),
    "";

def tables:
  (.sections[]
   | ([.title, "Result", "Target"] | head),
     (.results[] | [.measure, ("\(.value | rounded) \(.unit)" | rtrimstr(" ")), target] | row),
     ""),
  by_size("round_trip_instructions"; "Guest instructions per round trip"),
  by_size("mib_instructions"; "Guest instructions per MiB"),
  operations,
  by_size("hop_instructions"; "Guest instructions per round trip, and per MiB"),
  by_size("hop_tcp_instructions"; "The same for TCP"),
  by_size("nfs_instructions"; "Guest instructions per NFS read"),
  by_size("nvme_instructions"; "Guest instructions per NVMe read"),
  by_size("gbits"; "Gb/s between emulated hosts");

# One block for each transport, as gnuplot reads them.
def series($measure): of($measure) | group_by(.transport)[]
  | "size\t\(transport_names[.[0].transport])", (.[] | "\(.size)\t\(.value)"), "", "";
