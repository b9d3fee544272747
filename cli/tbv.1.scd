tbv(1)

; SPDX-License-Identifier: GPL-2.0-only OR MIT

# NAME

tbv - set up an RDMA cluster, find its faults, and prove that RDMA is in use

# SYNOPSIS

*tbv* [_COMMAND_] [_OPTION_]...

# DESCRIPTION

*up*, *down*, *trust*, *retrain* and the view of cables are for the *thunderbolt_ibverbs* module,
which makes an RDMA device of USB4 and Thunderbolt cables. All else works on any
RDMA device. Only *up*, *down*, *retrain* and changes by *trust* need root. The default command is *status*.

*tbv* needs Linux 5.3 or later, and 5.14 to run jobs. bash, zsh and fish
complete its commands and options. The guides, which start with first-link.md,
are in the docs folder of the source and of the package.

Every command takes *--help*. These mean the same wherever they appear:

*--device* _DEVICE_[:_PORT_]
	The RDMA port, or its network interface. The default is an active port
	with an address; hardware comes before soft-RoCE, then the fastest. A Mac's
	device is used only if it is named, and suits neither *bench* nor *env*.
	*doctor*, *env*, *prove* and the launchers take several, and by default also
	use the best port's equals.

*--hosts* _HOST_,...|_FILE_|all
	Names or addresses as ssh takes them, a file of them, or every member of a
	USB4 cluster. Each host needs *tbv*. See NAMING HOSTS.

*--container* _NAME_
	Work inside this podman, toolbox, distrobox or docker container on each host.
	A job starts it if it is stopped.

*--json*
	Print the report as JSON. What is not known is null.

*--ssh* _COMMAND_
	Use this in place of *ssh*, as in *--ssh 'ssh -F FILE'*. Your own SSH
	settings apply, jump hosts included. Logins must need no prompt.

Options that take a list add up when they are repeated. _BYTES_ may end in K, M,
G or T, which are powers of 1024. Other numbers take their units too, as in
200Gb/s, 140GB, 1T or 250ms.

# NAMING HOSTS

*--hosts a,b --hosts c*
	Repeats add up. Spaces and letter case do not matter.

*me@a*, *192.0.2.1*, *[2001:db8::1]*
	Whatever ssh takes. A port goes into ssh's own settings.

*--hosts FILE*
	A host on each line, with *#* comments and mpirun's *slots=N*.

*all*, *me@all*
	This host, and every member of its USB4 cluster.

A file may have 256 KiB, and a list 1,024 hosts.

*all* needs no DNS. SSH goes by a member's name, or by the name or address that
you gave to *tbv up --hosts*. Where that does not resolve, or two members share
a name, it goes to the member's address on *tbv0*. The host must still show a
key that you have accepted under one of these.

# COMMANDS

## status

Show each RDMA port, and each peer with its cables, rails, rates and errors.
From three USB4 hosts on, draw the topology. List this host's jobs. With *--hosts*, show every host and
cable, and fail if one has a problem. Half speed is only a warning. Takes *--container*, *--json* and *--ssh*.

*--watch*
	Repeat until interrupted. With *--json*, print one object a line. With *--hosts*,
	show every cable's traffic.

*--interval* _SECONDS_
	The time that rates are taken over: 0.25, or 1 with *--watch*.

The first line says *NO LINK* while no peer is up. The port itself stays active
through an outage, so that programs can wait it out. Lost and resent frames are
listed apart from errors, since every cable loses a few. A cable that is slow,
lossy or short of rails gets a line that says so.

With *--hosts*, the problems are a host that does not answer or is missing, a
cable that is lossy or short of rails, and a broken job.

## up [ADDRESS/PREFIX]

Load the module, configure *tbv0*, and set down each interface of
thunderbolt-net that holds a rail and that nothing uses. Each change is printed and recorded. Options hold until *down*.

Only members are admitted from then on. The hosts that are linked now become
members. So does the first host to log in on each cable that is plugged in now,
and so do the hosts that are cabled to those. Once there has been a member, running it again admits nobody more.

*--persist*
	Survive a reboot, by NetworkManager, systemd-networkd or else udev, and lift
	the limit of locked memory for all users. On NixOS, its module does this.

*--trust*
	Have firewalld or ufw admit all that comes in on *tbv0*.

*--open*
	Admit any host that is ever plugged in. No firewall sees its RDMA.

*--restore*
	Admit no new host and make no key, as a start-up script wants.

*--mtu* _BYTES_
	From 1280 to 65520. The default is 9000. It sizes IP packets only, and has
	no effect on RDMA.

*--forget* _HOST_,...
	Remove these members, as *trust --forget* does.

*--dry-run*
	Print the changes and make none.

*--hosts* _HOST_,...|all
	Do it on these hosts, with SSH and sudo, and have exactly them admit each other.
	A module that has been upgraded is reloaded, unless a job runs. Run it without
	sudo, whose password it asks for. If a host fails, the same command finishes the
	rest. Takes *--ssh*.

In detail:

Address
	If you give none, the host takes an address in 10.177.0.0/16 from a hash of its
	GUID, and keeps it if the GUID changes. It tries another if a peer answers ARP
	for that one, or if a peer with a lower GUID wants it. If two hosts were set up
	apart and chose the same address, *doctor* says so and another *tbv up* mends
	it. An address whose subnet overlaps a network on another interface is refused.

Rails
	An interface of thunderbolt-net holds a rail while it is up, so *tbv up* sets it
	down unless it is in use. It is in use if it has an address that is not
	link-local, a connection, a route in any table that leads beyond the link, a
	bridge or bond above it, an RDMA device, or a Mac at its far end. With
	*tbnet=allow*, all are left alone.

Network manager
	NetworkManager or systemd-networkd gets a profile for *tbv0* that keeps the
	address through a replug, and is told to leave the idle interfaces of
	thunderbolt-net down. The files go under */run*.

With *--persist*, the files go under /etc instead, and the module loads at boot.
Where neither manager looks after *tbv0*, a udev rule gives it its address.
*--trust* puts *tbv0* into firewalld's trusted zone, or adds a rule to ufw.
*--open* cannot go with *--trust*, and a later *--trust* ends it. A bare *tbv
up* restores the address and the options after a reload or a reboot.

With *--hosts*, Enter at a password's prompt gives the password that you typed
last. Also:

- The hosts' public keys travel over SSH. Earlier members stay, and are named.
- While a job or a mount uses an outdated module on one host, no host is reloaded,
  and that user is named.
- A step that ends a link first moves its SSH to the ordinary network. A host that
  has none is left alone, and named.
- Each host chooses its own address. To give one, run *sudo tbv up ADDRESS/PREFIX*
  there.

## down

Undo what *up* changed. If *up* loaded the module, this unloads it, which ends
running jobs. It refuses while a mount or a disk uses the device. Takes *--dry-run*,
*--hosts* and *--ssh*.

*down* forgets all members. A module that was loaded before *up* stays loaded, and
keeps the rails that it took.

## trust [HOST]...

List the members and the waiting hosts, with their fingerprints, or admit each
waiting _HOST_ to this host. _HOST_ is a name, a GUID or a fingerprint. One that
has a member's name or GUID but another key is admitted only by its fingerprint.
The list takes *--json*. With *--hosts*, do it on each of those. Takes *--ssh*.

*--forget* _HOST_,...
	Remove these members, and end their links at once. A cable that no host has
	logged in on yet is given by its ID or its host's name, and loses its seat.

## doctor

Check the software, the port, the cables and the machine. Each finding is *pass*,
*unknown*, *warn* or *fail*, with what was seen and the fix. Only *fail* fails the
run. It changes nothing. Only root can read a firewall's rules; other users can
test them with *--peer*. With *--hosts*, say what all hosts share, and then what
differs, and check the way to each as *--peer* does. Takes *--container*, *--device*, *--json* and *--ssh*.

*--peer* _HOST_
	Also check SSH, the route, the path's MTU, both firewalls, and that the
	two nodes agree. _HOST_ needs *tbv*.

*--ignore* _CHECK_,...
	Turn these checks' failures into warnings.

*--quiet*
	Print only warnings and failures.

Run *tbv doctor* where the job runs: inside the container, and as the job's
user. It checks every port that the job will use: those of *--device* or
*NCCL_IB_HCA*, or else those that *tbv env* names.

The level *unknown* means that something could not be read. CHECKS below lists
what each check finds.

The commands suit the distribution that */etc/os-release* names: Debian, Ubuntu,
Fedora, RHEL, Arch and their relatives. Where *doctor* knows no right command,
it only says what to change. That is so for packages and boot options on NixOS
and other systems, for boot options on Arch, and for the host's kernel when it
runs in a container. The tests use made-up files of each system, and not the
systems themselves.

*doctor* cannot tell whether your RCCL supports Strix Halo's GPU, as those of
ROCm 7.12 and later do. *tbv vllm --smoke* shows it.

## retrain [CABLE]

Reset a slow or wedged link by unbinding its controller and binding it again,
and print the speed before and after. _CABLE_ is an ID that *status* shows, such
as 0-2, or a controller's PCI address. Without it, take each cable that is slow,
down, or missing since the last *up*. A link that stays slow is reset up to three
times. All cables of that controller are down for some seconds, and a job goes on
over the others. It fails unless they return at full speed.

Interrupting or killing *tbv* leaves no controller unbound, since a process of
its own takes both steps. It always refuses in these cases:

- A USB4 or Thunderbolt display, dock or disk is on that controller, and would be
  cut off.
- The kernel is Linux 7.2 or 7.3 and the module is not loaded, so the cable would
  not return.
- The kernel would reset no port. That is so with *thunderbolt.host_reset=0*, on a
  kernel without that parameter, under a firmware connection manager, and on a
  Thunderbolt 3 controller.
- The controller is AMD's and *reset_interface* is 0, so the rings could hang as
  they start again.

It refuses in these cases unless you give *--force*:

- A job or a mount uses the device, and no other controller leads to the peer. Its
  QPs would stall, and fail after *qp_timeout_ms*.
- thunderbolt-net is in use on the cable. Its interface would vanish, with its
  addresses.
- A rail has hung on a USB4 version 1 controller, such as AMD's. A new bind does
  not reset that host interface, so reboot.

*--force*
	Go on in those three cases.

*--wait* _SECONDS_
	How long a cable may take to return after each reset. The default is 30.

*--dry-run*
	Print the steps and take none.

## env [-- COMMAND...]

Print this node's settings for NCCL, RCCL, Gloo, UCX, Open MPI, llama.cpp and
vLLM, or run _COMMAND_ with them. Takes *--device*, *--json* and *--ssh*.

Unless the device is a card, every form also preloads a library that mends the
inline lists and extended polling of rxe providers before rdma-core 64. The form
for mpirun does so only with *--hosts*, on each of which it runs *tbv* by SSH.

*--format* sh|docker|podman|toolbox|mpirun
	Lines for *eval*, or arguments for that program. Those for docker and
	podman also give the container the RDMA and GPU devices, and *tbv*. They
	share the host's network and IPC, lift the limits on locked memory and
	threads, and turn the SELinux label off where SELinux is enforcing.

*--gloo* tcp|ibverbs
	The transport of PyTorch's Gloo groups.

*--collectives* stock|tbv
	With tbv, our own all-reduce takes the small calls of RCCL or NCCL. Give it on
	every host. It must be installed, and no GPU has run it yet.

*--no-preload*
	Leave out the library that mends old rxe providers.

*--interface* _NAME_
	For set-up traffic. The default is the device's own.

*--hosts* _HOST_,...|all
	Put these in the order of their USB4 cables, as *TBV_HOSTS* and
	*TBV_ADDRESSES* with this host's place in *TBV_NODE_RANK*, or as
	mpirun's --host. *all* is refused while a member is missing.

```
eval "$(tbv env)"                                  # this shell
tbv env -- COMMAND                                 # one command
podman run $(tbv env --format podman) IMAGE        # or docker
toolbox run $(tbv env --format toolbox) COMMAND
mpirun $(tbv env --format mpirun --hosts alpha,beta) PROGRAM
```

These are the settings, by the program that reads them:

NCCL, RCCL
	*NCCL_IB_HCA*, *NCCL_IB_GID_INDEX*, *NCCL_SOCKET_IFNAME*, *NCCL_IB_DISABLE=0*,
	and *NCCL_NET=IB*, which makes a missing device an error. GPUDirect, its flush
	and dma-buf are turned off unless the device is a card beside a GPU other than
	Strix Halo's.

UCX, Open MPI
	*UCX_NET_DEVICES*, *UCX_IB_GID_INDEX*, *UCX_TLS=^tcp*, and *OMPI_MCA\_\** that
	choose UCX and exclude TCP.

llama.cpp
	*GGML_RDMA_DEV*, *GGML_RDMA_GID*. It has no setting that forbids TCP, so use
	*tbv llama* or *tbv prove*.

Gloo
	*GLOO_SOCKET_IFNAME*, with which PyTorch's Gloo groups use TCP. *--gloo ibverbs*
	moves them to RDMA, if PyTorch was built with that, as Debian's is.

vLLM, Ray
	*VLLM_HOST_IP*, *RAY_DEDUP_LOGS=0*, and with AMD's GPUs what Ray needs for ROCm
	and shared memory.

Our all-reduce, with *--collectives tbv*
	Its front in *LD_PRELOAD* and *VLLM_NCCL_SO_PATH*, *TBV_COLLECTIVE_DEVICE* and
	*TBV_COLLECTIVE_NEIGHBOURS*.

Any verbs program
	*LD_PRELOAD*, with the library for old providers.

The GID index belongs to this node, and it moves when addresses change. *mpirun*
would hand one value to all nodes, so that form leaves the index out. It assumes
that the device has the same name on all.

The forms for podman and docker loosen the container with these flags. Its
seccomp filter stays on, since ROCm's documentation calls *seccomp=unconfined*
optional.

*--network host*
	GIDs and *tbv0* belong to the host's network.

*--ipc host*
	Ranks on one host share memory.

*--ulimit memlock=-1:-1*
	RDMA pins memory. Rootless podman gets the user's own limit.

*--device*
	*/dev/infiniband*, */dev/dri*, */dev/kfd* and NVIDIA's GPUs are passed in, if they
	exist.

*--group-add*
	The container joins the groups that own those devices.

*--pids-limit=-1*
	Ray and vLLM can need more than podman's 2048 threads. It is added for podman.

*--cap-add SYS_PTRACE*
	A job's fence must reach its listeners, which Docker otherwise forbids. It is
	added for Docker.

*--cap-add SYS_NICE*
	ROCm binds memory to NUMA nodes, which Docker otherwise forbids. It is added for
	Docker, with */dev/kfd* and several nodes.

*--security-opt label=disable*
	SELinux keeps containers from devices. It is added where SELinux is enforcing.

These forms also mount *tbv* itself, with the host's C library in case the
image's is older. The image needs only libibverbs and its providers. Load the
module before you create the container. A toolbox runs the host's *tbv* as it
is, so there the image's C library must be as new as the host's.

The library for old providers reaches the program in a way that depends on the
form:

*sh*, *-- COMMAND*
	It goes at the end of your *LD_PRELOAD*, once.

*podman*, *docker*
	It is mounted with an */etc/ld.so.preload* that names it. The image's
	*LD_PRELOAD* stays, but an */etc/ld.so.preload* of its own is hidden.

*toolbox*
	A script adds it to the toolbox's own *LD_PRELOAD*. The file must be under your
	home folder.

*mpirun*
	*tbv* runs on each of *--hosts* by SSH and leaves a copy. If all have it at one
	path, every rank gets your *LD_PRELOAD* with that path. Otherwise, or without
	*--hosts*, start the ranks as *tbv env -- PROGRAM*.

The library is kept in ~/.local/state/tbv.
If that folder cannot be written, is mounted *noexec*, or has a space, a colon or
a *$* in its path, *tbv env* says so and gives the other settings. A 32-bit
program, or one of a user who cannot read the folder, prints a warning from the
loader and runs without the library.

With *--hosts*, every host finds the same order of ranks. It starts at the
lowest GUID, and pulling one cable of a ring does not change it. Hosts that are
given by address stay in your order. The launchers turn the order so that their
head comes first.

*TBV_HOSTS*
	The names in rank order, without any *user@*.

*TBV_ADDRESSES*
	Their RDMA addresses. They are asked of the link, or else over SSH. If one stays
	unknown, *tbv* says so and leaves this out.

*TBV_NODE_RANK*
	This host's place, from 0.

## bench [HOST]

Measure latency and bandwidth by size, over RDMA and over TCP, and check every
byte. Also time a model's exchange after gaps of several lengths, with its interrupts, and both directions at once.
On USB4, show each rail's pace, and say if a BIOS update is likely to raise it.
Without _HOST_, wait for one peer. With *--hosts*, measure every pair of them,
and an all-reduce of 20 KiB on all.
Takes *--container*, *--device*, *--json* and *--ssh*.

*--sizes* _BYTES_,...
	From 1 to 256M. The default goes from 8 to 1M.

*--seconds* _SECONDS_
	For each figure. The default is 0.25.

*--port* _PORT_
	The waiting side's TCP port. The default is 18520.

*--no-tcp*
	Measure RDMA only.

*--min-percent* _N_
	Fail below this share of the link's rate.

*--csv* _FILE_, *--svg* _FILE_
	Write the table, or a plot. *-* is standard output.

*--report* _FILE_
	Write the file of *report* for this host and this run, even if the run
	fails. It has host names and addresses.

The waiting side serves the first caller that reaches it over RDMA too. Any
other is sent away, and the wait goes on.

Latency is half the round trip of an RC SEND, given as the median and the 99th
percentile. RDMA's bandwidth is that of RC WRITEs on one QP, and TCP's is that
of one connection to the device's own address. Every byte is checked outside the
timed part, and a wrong one fails the run.

The exchange resembles a model's work. It is 20 KiB each way at
once, timed from the post to the arrival of the other's message. It is made
after gaps of 0, 50, 300 and 1,000 µs, in which the CPU spins. Beside each time
stand the interrupts that the calling host's USB4 controllers took for one
exchange. They should be near 0 for RDMA; otherwise the link's poller is not
getting a core. Both
directions at once is the sum of two WRITE streams of the largest size.

The verdict is *slow* if either of these bounds is missed. Bandwidth is judged
only if the run has a size of 64 KiB or more. A relayed path is named as such,
and is not judged.

USB4
	The least bandwidth is 45% of the cables' rate. The most latency for small
	messages is that of TCP.

RoCE card
	The least bandwidth is 80% of the port or the PCIe link, whichever is less. The
	most latency for small messages is 6 us, and no more than TCP's.

InfiniBand card
	The least bandwidth is that of a RoCE card. The most latency for small messages
	is 2 us, and no more than TCP's.

The bounds come from others' reports of hardware, so a *slow* run still exits 0.
To make a run fail below some share of the link's rate, give *--min-percent N*.

On USB4 the result ends with each rail's pace: the best bandwidth, split as the
client's rails shared the bytes. AMD's older firmware holds a rail to about 10
Gb/s, and owners have measured about 31 with the newer. So if every rail of an
AMD controller on a full-speed cable runs at 8 to 13.5 Gb/s, *tbv bench* says
that a BIOS update is the likely cure. A slow CPU can look the same, and *tbv*
neither asks nor changes the firmware. That advice, like the note on a cable at
half speed, leaves the verdict alone.

With *--hosts*, each pair is measured in turn, at 64 B and 1 MiB unless you give
*--sizes*. The result is a matrix of bandwidth and one of latency. A cable that
gives under 70% of the others' median is named. A host that cannot be measured
fails the run. The all-reduce is timed on host memory if there are at most eight
hosts, and needs nothing installed but *tbv*.

## prove -- COMMAND...

Run _COMMAND_, and report the RDMA bytes, IP bytes and errors of each peer. Fail
if it failed, or if RDMA to and from other hosts stayed under the minimum or
under the IP bytes. Only the RDMA of _COMMAND_ and its descendants counts. Where
the device cannot tell it from that of others, nothing is proven. Takes *--device* and *--json*,
which sends the command's output to standard error.

*--min* _BYTES_
	The default is 1M.

*--ignore* _INTERFACE_,...
	Do not hold IP on these, or on *all*, against the command.

*--all-processes*
	Count the whole host's RDMA, as for a mount or a daemon.

IP on every physical interface of the host counts, so a download can fail the
proof. Use *--all-processes* where the kernel or a daemon moves the data, as for
an NFS mount, *podman exec* or Docker.

Other devices than this project's count only whole ports. On those, *tbv prove*
looks twice a second for
others with connected QPs, and proves nothing if it sees any, or if a process
outside its container has the device open. It can miss one that comes and goes
between two looks. On soft-RoCE, the split between RDMA and IP is an estimate
that errs against RDMA.

## log [FILE]...

Tell which transport a log of NCCL or RCCL (*NCCL_DEBUG=INFO*) shows for each
host, and what its errors mean. Reads standard input by default. Takes *--json*.

*--rate* _GBPS_
	A node's link rate, to judge a table of nccl-tests by.

A verdict says that the log shows this:

*rdma*
	Channels between hosts over verbs, and no warning but those that are known to be
	harmless. Only this verdict exits 0.

*tcp*
	Channels over sockets, or the choice of them. If such a run then failed, the
	summary says so.

*mixed*
	Both.

*failed*
	A warning that ends a run, an exception that nobody caught, a signal, the last
	words of a GPU's runtime, an engine or a launcher, or wrong values in
	nccl-tests.

*unproven*
	Devices or a chosen network but no channel, a job on one node, or a warning that
	*tbv* does not know.

*unknown*
	No messages, or a network plugin that *tbv* does not know.

*--rate GBPS* judges each table of nccl-tests by its bus bandwidth at the
largest size, which is healthy from 80% of the link's rate. In JSON, *tables*
has them all and *table* the worst.

Hosts that share a name, as toolboxes do, are told apart by the addresses that
NCCL or Ray print.

Only the ASCII in a log matters, and other bytes are skipped. So CRLF,
byte-order marks and UTF-16 give the same verdict, as do colour codes,
launchers' prefixes and the JSON of Docker and journald. Cut lines are read too.
A file that is not text is refused with status 2, or read with a warning if it
does hold messages. Unpack a compressed log first, as in *zcat FILE | tbv log*.

Memory does not grow with the log. Processes after the first 8,192 share one
entry, and of the tables after the first 63 only the worst is kept.

## copy [PATH|MODEL]...

Bring folders, files, or models in Hugging Face's cache from this host to each of
*--hosts*, over the cables and from neighbour to neighbour. Each host needs *rsync*. Takes *--ssh*.

*--image* _IMAGE_,...
	Copy these images of podman or Docker.

*--verify*
	Compare the contents of files whose size and time already agree.

- Each host takes the files from a neighbour that has all of them, so no byte
  crosses a cable twice. A pulled cable of a ring only slows the copy. With no way
  left, it waits five minutes.
- Up to four streams of rsync share the files out. One file takes one stream. They
  run unencrypted on *tbv0*, and a caller must show a token that SSH has brought.
- A host without room is named before anything is written to it, and the others go
  on.
- A file whose size and time agree is skipped. *--verify* compares its contents
  too.
- A file gets its name only once it is whole and its checksum is right. After an
  interruption, the same command goes on from what has arrived.
- Nothing is deleted, but a file that differs is replaced. A launch replaces none,
  and names one whose size differs.
- Symbolic links stay links, unless they are absolute or lead out of the folder.
  Then their contents are copied.
- An image travels as an archive in *~/.cache/tbv*, which is removed afterwards.
  So each host needs room for it twice.

## run -- COMMAND...

Over SSH, run *doctor* and then _COMMAND_ on each of *--hosts*, with the settings
of *env* and the variables that PyTorch and torchrun read. The first host is the
head, and with *all* that is this one. The job's ports take calls only
from its own hosts. A failure, a lost connection or Ctrl-C stops all of it, and the
exit status is that of the first rank to fail. Takes *--container*, *--device*,
*--ssh* and *--dry-run*.

*--name* _NAME_
	For *jobs*. The default is the program's name.

*--image* _IMAGE_
	Make a container of it on each host, and remove it with the job. A host that
	lacks the image gets it from this one, which pulls it if need be.

*--volume* _FOLDER_:_INSIDE_
	Give that container another folder, as podman and Docker take it.

*--detach*
	Return once the job is ready, and leave it to the user's systemd.

*--persist*
	The same, and start it again after its end, a crash or a reboot.

*--port* _PORT_
	The head serves there. Anyone may call it, and the job is ready once it listens.

*--env* _NAME_=_VALUE_|_NAME_,...
	Set a variable, or pass these on. They are in no command line on the hosts.

*--wrapper* _DIR_
	Take the programs from _DIR_/bin.

*--interface* _NAME_, *--gloo* _TRANSPORT_, *--collectives* _WHOSE_
	As for *env*.

*--all-processes*
	Count the whole host's RDMA, as *prove* can.

*--ignore* _CHECK_,...
	Go on although these checks of *doctor* fail.

A rank that ends with status 0 lets the others finish, unless the job persists.
No shell reads the arguments. These words in them are replaced, while other
braces stay as they are, and so does *${rank}*:

*{rank}*, *{nodes}*
	This host's place from 0, and the number of hosts.

*{head}*, *{address}*
	The RDMA address of the head, and of this host.

*{device}*, *{gid}*
	This host's RDMA device, and its GID index.

Each rank gets these variables:

*RANK*, *NODE_RANK*, *WORLD_SIZE*, *LOCAL_RANK*, *LOCAL_WORLD_SIZE*, *MASTER_ADDR*, *MASTER_PORT*
	For PyTorch, with one process on each host.

*PET_NNODES*, *PET_NODE_RANK*, *PET_NPROC_PER_NODE*, *PET_MASTER_ADDR*, *PET_MASTER_PORT*, *PET_LOCAL_ADDR*
	For *torchrun*, which then needs no flags and starts a process for each GPU.

*TBV_HOSTS*, *TBV_ADDRESSES*, *TBV_NODE_RANK*
	For your own scripts.

The launchers use your *ssh* and its settings, to the first host too, but leave
out its *RemoteCommand* and its forwardings. With *--container*, the container's
/etc/profile.d is read. A job takes these from your shell:

The working folder
	The job starts there, if the host has it. In a container it does so only if an
	argument is a relative path.

*PATH*
	It comes before the login's, if this host is in the job and there is no
	container. *--wrapper DIR* puts *DIR/bin* first.

*HF_TOKEN*, *HF_ENDPOINT*, *HF_HUB_OFFLINE*
	They are passed on.

*HF_HOME*, *HF_HUB_CACHE*, *LLAMA_CACHE*, *XDG_CACHE_HOME* and other caches
	They are passed on. A container gets one only if it has that folder.

*--env NAME*, *--env NAME=VALUE*
	These win over all that *tbv* sets.

*--api-key*, *VLLM_API_KEY*, *LLAMA_API_KEY*
	The head's server gets the key in its environment.

Variables and keys travel on SSH's standard input, and appear in no command line
or output of *tbv*. *tbv run* cannot move a key out of your own command, so give
it by *--env* where the program allows that. The library that mends old *rxe*
providers is preloaded from memory.

## vllm MODEL [-- VLLM-ARGUMENT...]

Start vLLM on each of *--hosts*, as a job like those of *run*. The first serves, on
127.0.0.1 unless it is given another --host. *--container*, *--device*, *--ssh*,
*--image*, *--volume*, *--dry-run*, *--name*, *--detach*, *--persist*, *--env*, *--wrapper*, *--interface*,
*--collectives*, *--all-processes* and *--ignore* are as for *run*. Hosts that lack the model get
it from this one. The launch is refused if the model cannot fit, the releases
differ or the split cannot be made, unless *--ignore* has fit, release or split.

*--backend* mp|ray
	vLLM's own route, or Ray. The default is the first, if vLLM has it.

*--smoke*, *--min* _BYTES_
	Serve dummy weights, ask for tokens, and fail unless they moved this much by
	RDMA, counted as *prove* does. The default is 16K. *tbv_vllm_smoke.sh* does
	the same.

*--stop*
	End the job, as *jobs stop* does.

*--gpus* _N_
	On each host. The default is the least that any host has.

*--ray-port* _PORT_
	The default is 6379, or the next free one. It implies Ray.

*tbv_vllm_smoke.sh* takes the flags of the script of that name in
hellas-ai/thunderbolt-ibverbs.

## llama MODEL [-- LLAMA-SERVER-ARGUMENT...]

Run llama-server on the first of *--hosts* and an RPC server on each other, and
fail if llama.cpp falls back to TCP. _MODEL_ is a file on the first host, a URL or
a Hugging Face name. *--container*, *--device*, *--ssh*, *--dry-run*, *--wrapper*,
*--smoke*, *--min*, *--all-processes*, *--name*, *--detach*, *--persist*, *--stop*,
*--image*, *--volume*, *--env*, *--interface* and *--ignore* are as for *vllm*, but the smoke test loads
the real weights. With -sm tensor, the first host gets an RPC server too.

*--rpc-port* _PORT_
	The default is 50052, or the next free one.

*--rpc-args* _WORDS_
	More arguments for each RPC server, such as '-d ROCm0 -t 8'.

*--no-cache*
	Keep no weights on the workers' disks.

## jobs [logs|stop|restart NAME]

List this user's jobs on this host and the members, and those that were launched
from here, and fail if one is broken. With an action, show the output of a job on
all its hosts, end it for good, or start a detached job again. *--hosts* names
where to look. Takes *--json* and *--ssh*.

*-f*, *--follow*
	With *logs*, go on with what is added.

*status* lists the jobs too, and *doctor* fails one that has failed or is
restarting. The pause before a persistent job starts again grows from 5 to 60
seconds, or stays at 5 before systemd 254.

## report [HOST]...

Write one file for an issue, with the machines, *status*, *doctor*, the kernel's
lines, a benchmark of each pair and the counters around it. It has host names and
addresses, but no secret and only the boot options that concern the driver. What
could not be read is told on screen. *--hosts* reaches the hosts over SSH. Takes
*--container*, *--device* and *--ssh*, and *--sizes* and *--seconds* as *bench* does.

*--wait*
	With no SSH: run this on the other hosts, and name each as a _HOST_.

*--output* _FILE_
	The default is tbv-report.json. *-* is standard output.

## plan

Size the cabling or switches, the uplink, and the time to move a model, and say
whether it fits. Fails if the uplink given is too slow. Takes *--json*.

*--nodes* _N_, *--gpus* _N_, *--workload* inference|text|image|video
	The defaults are 2 nodes with 1 GPU each, for inference.

*--link* usb4|roce|infiniband, *--rate* _GBPS_, *--busbw* _GB/S_
	The fabric, one cable's rate, and the bus bandwidth if it is measured.

*--ports* _N_, *--switch-ports* _N_
	USB4 ports of a node (2), and ports of a switch (32).

*--ingest* _GB/S_
	Image or video data for each GPU. The default is 1.

*--parameters* _BILLIONS_, *--bytes* _N_, *--checkpoint* _GB_
	The model. The defaults are 70, 2 bytes each, and twice the weights.

*--precision* _NAME_, *--memory* _GB_
	A format such as bf16 or q4_k_m in place of *--bytes*, and what the GPUs of
	one node can use.

*--uplink* _GBPS_, *--uplinks* _N_, *--flows* _N_
	Uplinks that you have, and the TCP connections that share them.

*--frr* _SWITCH_
	Print the FRR configuration of leaf1, spine1 and so on, or of *all*.

The quantities of *plan* go by powers of 1000. It follows these rules:

Link
	Without *--link*, it is the kind of card that this host has. With no card it is
	USB4 for up to eight desktops, also on a machine that has none, and otherwise
	RoCE.

Fit
	A model needs its weights, or 16 bytes a parameter for training, and 20% more to
	work in. A node has *--memory*, or what this host's AMD GPUs can use, or else
	128 GB.

Topology
	USB4 hosts form a mesh if they have enough ports, and otherwise a ring. Cards
	get a direct cable for 2 nodes, one switch for up to 7, and beyond that
	leaf-spine without oversubscription.

Bus bandwidth
	It is *--busbw* if you give that. The estimate is 88% of a card's rate, or 50%
	of USB4's.

Uplink
	Images and video need nodes x GPUs x *--ingest* x 8 Gb/s, and text needs 4 Gb/s.
	One TCP flow can use only one link.

Transfer time
	Over the cables it is the size / the bus bandwidth. From outside it is the size
	in GB x 8 / the rate in Gb/s, plus 6% for TCP. A checkpoint is twice the
	weights, or 16 bytes a parameter with Adam's state.

The FRR configuration is eBGP on unnumbered interfaces with ECMP. Ports are
named *swpN*. It covers routing only, not the bridge, PFC or ECN.

# CHECKS

These are the checks of *doctor*, by the names that *--ignore* takes, and what
each finds.

*device*, *module*, *secure-boot*, *next-kernel*
	No device; a module that is missing, built for another kernel, unsigned under
	lockdown, or absent from a newer installed kernel; the headers that its build
	lacks.

*driver*, *firmware*, *parent*
	A card's driver, an E810 before 4.91, a device that NCCL cannot place.

*provider*, *packages*
	libibverbs cannot open the device; the usual tools are missing.

*state*, *interface*
	A damaged state file; a network namespace without *tbv0*.

*nccl-protocol*
	An *NCCL_PROTO* that rules out the Simple protocol.

*cma*
	A kernel on which pinning memory can fail whatever the limit.

*provider-faults*
	An *rxe* provider with known faults, unless *tbv env* has mended them in this
	session.

*permissions*, *selinux*, *memlock*
	Device nodes that do not open; SELinux keeping containers from them; a low limit
	of locked memory in this session or in a running Ray.

*nccl-device*, *gid*
	*NCCL_IB_HCA*, *NCCL_IB_DISABLE*, *NCCL_NET* or *NCCL_IB_GID_INDEX* choosing
	wrongly; no RoCE v2 GID. Like NCCL, *doctor* takes each setting from the
	environment, then *$NCCL_CONF_FILE* or *~/.nccl.conf*, then */etc/nccl.conf*. It
	reads RCCL's *rccl.conf* in the same places.

*nccl-interface*
	*NCCL_SOCKET_IFNAME* or *GLOO_SOCKET_IFNAME* selecting no interface with an
	address, or the loopback first.

*cables*
	No cable, or fewer than at the last *tbv up*.

*cable-speed*
	A cable below 40 Gb/s. This only warns: some boxes train so after every boot,
	and their owners have measured a loss of 1 to 6%.

*cable-loss*
	A cable that has lost 10 frames and over 1 in 10,000, in both directions
	together. From 1 in 100 on it fails.

*members*
	A host that has been on the cables and is gone.

*trust*
	A host that is refused, or refuses this one; a member with no key; two hosts
	with one key; an unused seat; members that are not loaded; an open membership.

*peer-driver*, *peer*
	A far host with no driver, another driver or another wire version; an
	interrupted link.

*mac*, *mac-e2e*, *mac-gid*
	What a Mac lacks on this end, and what it needs on its own.

*ring*, *relay*
	A ring that is open, and between which hosts; a host that does not relay.

*rails*, *thunderbolt-ip*
	A rail that is down, hung, held by thunderbolt-net or waiting for a reset; no
	carrier or a low MTU on an interface of that driver that is in use.

*port*, *link-layer*, *rate*, *subnet-manager*, *link-errors*
	A port that is down, slow, without a LID, or counting errors.

*address*, *mtu*, *cm-mode*
	No address, one that a peer also has, or a subnet that overlaps another; an RDMA
	MTU under 4096 on a card or soft-RoCE; rdma_cm on RoCE v1.

*route*
	A VPN or another routing rule that takes the link's subnet.

*firewall*
	firewalld or ufw closing the interface. A rule that opens all ports to the
	subnet, or to each peer, is enough. Only root can read their rules. Other users
	get *unknown* unless the interface is in firewalld's trusted zone, and can test
	it with *--peer*.

*pfc*, *dscp*, *traffic-class*, *ecn*, *pause-frames*
	Wrong settings for lossless Ethernet.

*pcie*, *bar-space*, *aspm*, *numa*, *numa-balancing*, *iommu*
	A slot slower than the port; a BAR without an address; PCIe power saving; a card
	on another NUMA node than the GPUs; NUMA balancing; the IOMMU's mode.

*gpu-carve-out*, *gtt*
	A Strix Halo whose firmware sets memory aside for the GPU, or whose GPU may use
	too little of the rest.

*gpudirect*
	A card that cannot reach GPU memory.

*jobs*
	A job of this user that has failed, or is restarting.

*clock*
	No time synchronisation.

On USB4, *iommu* warns unless an IOMMU confines the controller. For a card it
suggests *iommu=pt*.

*--hosts* adds the next checks between this host and each other one, through
SSH, if this host is among them and uses one port. *--peer* does so for one
host, and leaves out that host's own findings.

*ssh*, *ssh-back*, *management-path*
	A login that prompts, in either direction; SSH that runs over the RDMA link.

*route*, *path-mtu*, *peer-firewall*
	A route by the wrong interface; full-sized packets that do not arrive; a high
	TCP port that is closed, in either direction.

*agreement*, *peer-clock*
	Hosts that differ in MTU, link layer, GID type or index, rate, kernel, number of
	GPUs, libibverbs or *tbv*; clocks over 5 s apart. On USB4, different MTUs are
	only a warning.

# JSON

*status*
	Each peer has *cores*: the CPUs that are *receiving* and *sending* for its link.
	*trust* holds the report of that command.

*trust*
	It has *closed*, *fingerprint*, *members*, *seats* and *refusals*.

*bench*
	*exchanges* has the exchange after all four gaps, and *exchange* the last.
	*old_firmware* says whether the BIOS update is advised. Each of *rails* has
	*cable*, *rail*, *gbps*, the *bytes* that it sent, its cable's rate as
	*cable_gbps*, and whether the controller is *amd*. Each of *rows* has its own
	*rails*.

*jobs*
	Each of *jobs* has *name*, *health*, *cause*, *hosts*, *address*, *runs*,
	*container*, *detached*, *persists*, *restarts*, and *since* as a Unix time.

*status*, *doctor* and *bench* with *--hosts*
	Each has *ok*, and *hosts* with every host's own report or *error*. *status* and
	*bench* add *problems* and *warnings*, *status* adds *jobs*, *bench* adds
	*pairs* and *all_reduce*, and *doctor* adds *shared*, *differing* and the
	*checks* between hosts.

# ENVIRONMENT

*NO_COLOR*, *TBV_COLOR*
	Colour appears only on a terminal. *TBV_COLOR* is *always* or *never*.

*TBV_SSH*
	The default of *--ssh*.

*TBV_SYSROOT*
	Read /sys, /proc and the like under this folder, for tests. While it is set,
	*up*, *down* and *retrain* run only with *--dry-run*.

# FILES

/var/lib/tbv/state.json
	What *up* changed, what was chosen, and the cluster's members. It may have
	1 MiB. Comments, CRLF and a byte-order mark do no harm. If it is damaged, *up*
	and *down* refuse and say where.

/etc/tbv/identity
	This host's secret key, for root alone. It outlasts *down*.

/etc/tbv/members, /run/tbv/members
	The hosts that this one admits. The second lasts until a reboot.

~/.local/state/tbv/
	The logs, records and plans of jobs, the script that starts *tbv* in
	containers, and the library that *env* preloads. *XDG_STATE_HOME* moves it.

~/.local/state/tbv/_NAME_-_HOST_.log, _NAME_-_HOST_.log.1
	The last 8 to 16 MiB of a job's output on that host, outside any container.

~/.local/state/tbv/_NAME_-_HOST_.plan
	A detached job's variables and keys, until it is stopped. Only you can read it.

~/.local/state/tbv/members-_HOST_.ssh
	The name by which *up --hosts* has reached each member.

~/.cache/tbv/
	The archive of an image, while *copy* brings it to the hosts.

~/.config/systemd/user/tbv-_NAME_-_HOST_.service
	The unit of a detached job.

# EXIT STATUS

0 for success, 1 for a finding or an error, 2 for misuse or a log that cannot be
read. *run* gives that of the first rank to fail.

# EXAMPLES

```
tbv up --hosts alpha,beta --persist --trust
tbv doctor --hosts all
tbv bench --hosts all
tbv vllm --hosts alpha,beta --smoke Qwen/Qwen3-0.6B
tbv vllm --hosts all --image IMAGE --name chat --persist Qwen/Qwen3-8B
tbv run --hosts all -- torchrun train.py
```

# SEE ALSO

*rdma*(8), *ibv_devinfo*(1), *ssh_config*(5)
