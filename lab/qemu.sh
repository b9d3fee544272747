# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash disable=SC2054,SC2154 # QEMU's options hold commas; lab/boot sets the variables
# A guest's virtual hardware and kernel command line.

DEBIANS_HZ=250

# /dev/kvm can open and still not run a guest, so boot one. The answer is kept per machine kernel.
kvm_works() {
	local verdict

	[[ ${LAB_KVM-1} != 0 && -z ${option[icount]}${option[paths]} && -w /dev/kvm ]] || return
	grep -qwE 'vmx|svm' /proc/cpuinfo || return
	verdict=$CACHE/kvm-$(uname -r)
	if [[ ! -s $verdict ]]; then
		timeout 10 qemu-system-x86_64 -nodefaults -display none -no-reboot -M q35 -m 512M \
			-accel kvm -cpu host -serial file:kvm.log -kernel "$kernel_folder/kernel" \
			-append 'console=ttyS0 quiet panic=-1' &>/dev/null || true
		if grep -qs 'Unable to mount root' kvm.log; then echo yes; else echo no; fi >"$verdict"
	fi
	[[ $(<"$verdict") == yes ]]
}

kernel_command_line() {
	local iommu=$1 khz hz words=(console=ttyS0 loglevel=5 printk.devkmsg=on sysrq_always_enabled
		panic=-1 oops=panic panic_on_warn=1 no_timer_check tsc=reliable mitigations=off
		cryptomgr.notests noresume audit=0 pcie_port_pm=off pcie_ports=compat
		i8042.nokbd i8042.noaux mem_sleep_default=s2idle no_console_suspend)

	words+=("lsm=${option[secure-boot]:+lockdown,}capability")
	# All work is slow on the debug kernel, and would so run side by side; see docs/dev/lab.md.
	[[ ${option[kernel]} != /* ]] || words+=(workqueue.cpu_intensive_thresh_us=0)
	# Only the caches that a driver uses, as the others cost boot time. KASAN needs neither.
	if [[ -z ${option[bench]} && ${option[kernel]} != /* ]]; then
		words+=('slub_debug=FZP,kmalloc-*,skbuff*,radix*,tbv*' hash_pointers=always
			kfence.sample_interval=100)
	fi
	if [[ ${option[icount]} ]]; then
		words+=(tsc_early_khz=1000000)
	elif [[ -z $kvm ]]; then
		# A CPU that measures its delay loop on a busy machine ends udelay() far too soon.
		khz=$("$CHECKOUT/build/lab/tsc-khz")
		hz=$(grep -s '^CONFIG_HZ=' "${vmlinuz/\/vmlinuz/\/config}") || hz=$DEBIANS_HZ
		words+=("tsc_early_khz=$khz" "lpj=$((khz * 1000 / ${hz#*=}))")
	fi
	case $iommu in
	strict) words+=(intel_iommu=on iommu.strict=1) ;;
	pt) words+=(intel_iommu=on iommu=pt) ;;
	esac
	echo "${words[*]} ${LAB_CMDLINE-}"
}

# Behind a root port and told not to reset, virtio devices outlast a guest's suspend.
add_virtio() {
	qemu+=(-device "$1,bus=virtio,addr=0.$((functions++)),multifunction=on,x-pcie-pm-no-soft-reset=on")
}

add_folder() {
	local tag=$1 path=$2 access=$3

	[[ $path ]] || return 0
	qemu+=(-fsdev "local,id=$tag,path=${path//,/,,},security_model=none,multidevs=remap,readonly=$access")
	add_virtio "virtio-9p-pci,fsdev=$tag,mount_tag=$tag"
}

add_port() {
	qemu+=(-chardev "$2,id=port$1" -device "virtserialport,chardev=port$1,nr=$1")
}

# Ports 1 to 8 are for labctl, 9 takes the script's output, and 10 is QEMU's monitor.
add_ports() {
	local host=$1 port

	add_virtio virtio-serial-pci,max_ports=12,vectors=2
	for port in {1..8}; do
		add_port "$port" "socket,path=$host.labctl"
	done
	add_port 9 "file,path=$host.output"
	if [[ ${option[icount]} ]]; then
		qemu+=(-chardev "socket,id=monitor,path=$host.monitor,server=on,wait=off"
			-qmp chardev:monitor)
		add_port 10 "socket,path=$host.monitor"
	fi
	if [[ ${option[shell]} ]]; then
		qemu+=(-chardev "socket,id=shell,path=$host.shell,server=on,wait=on"
			-device virtconsole,chardev=shell,nr=0)
	fi
}

# The firmware's tables tell systemd to start our script.
add_lab_service() {
	local unit

	unit=$(base64 -w0 "$LAB_DIR/guest/lab.service")
	qemu+=(-smbios "type=11,value=io.systemd.credential.binary:systemd.extra-unit.lab.service=$unit")
	add_folder lab "$PWD/initramfs/lab" on
}

# A USB stick that forgets its writes.
add_disk() {
	qemu+=(-bios /usr/share/ovmf/OVMF.fd -device qemu-xhci
		-drive "if=none,id=stick,format=raw,snapshot=on,file=${option[disk]//,/,,}"
		-device usb-storage,drive=stick,bootindex=0
		-smbios "type=11,value=io.systemd.stub.kernel-cmdline-extra=${1//,/,,}")
}

# Holds what a host changes in the image, from one boot to the next.
add_layer() {
	[[ -f $1.layer ]] || mkfs.ext4 -q -L layer "$1.layer" 2G >/dev/null
	qemu+=(-drive "if=none,id=layer,format=raw,cache=unsafe,file=$1.layer")
	add_virtio virtio-blk-pci,drive=layer
}

# Debian's chain from Microsoft's key to the kernel, and the user's key as MokManager enrols it.
add_secure_boot() {
	local host=$1 cmdline=$2 firmware=/usr/share/OVMF

	if [[ ! -d $host.esp ]]; then
		virt-fw-vars --loglevel error --input "$firmware/OVMF_VARS_4M.ms.fd" --output "$host.variables" \
			--add-mok 605dab50-e046-4300-abb6-3dd810dd8b23 "${option[secure-boot]}"
		mkdir -p "$host.esp"/EFI/{BOOT,debian}
		cp /opt/shimx64.efi.signed "$host.esp/EFI/BOOT/BOOTX64.EFI"
		cp /opt/grubx64.efi.signed "$host.esp/EFI/BOOT/grubx64.efi"
		cp "$vmlinuz" "$host.esp/vmlinuz"
		cp initramfs.cpio "$host.esp/initrd"
	fi
	printf '%s\n' "linux /vmlinuz $cmdline" 'initrd /initrd' boot >"$host.esp/EFI/debian/grub.cfg"
	qemu+=(-M smm=on -global driver=cfi.pflash01,property=secure,value=on
		-drive "if=pflash,format=raw,readonly=on,file=$firmware/OVMF_CODE_4M.ms.fd"
		-drive "if=pflash,format=raw,file=$host.variables"
		-drive "if=none,id=esp,format=raw,readonly=on,file=fat:$host.esp"
		-device virtio-blk-pci,drive=esp,bootindex=0)
}

# Sets the array qemu to the command that runs one boot of a host.
qemu_command() {
	local number=$1 boot=$2 controllers=$3 iommu=$4 host=host$1 functions=0 i sync=false
	local cmdline

	cmdline="$(kernel_command_line "$iommu") LAB_HOST=$number LAB_BOOT=$boot"
	qemu=(qemu-system-x86_64 -nodefaults -display none -no-reboot -name "$host"
		-uuid "4c411d6b-0000-4000-8000-00000000000$number" -smp "${option[cpus]}"
		-M q35,memory-backend=memory,sata=off,smbus=off,smm=off,vmport=off
		-object "memory-backend-memfd,id=memory,size=${option[mem]},share=on"
		-chardev "file,id=console,path=$host.console,append=on,input-path=$host.keys,mux=on"
		-serial chardev:console)
	if [[ $kvm ]]; then
		qemu+=(-accel kvm -cpu host)
	else
		# Fast string instructions are slow here, and would count once per byte.
		qemu+=(-accel tcg -cpu max,-erms,-fsrm,-fsrs,-la57)
	fi
	[[ -z ${option[icount]} ]] || qemu+=(-icount shift=0,sleep=on)
	[[ -z ${option[paths]} ]] ||
		qemu+=(-plugin "${CHECKOUT//,/,,}/build/lab/paths.so,out=${option[out]//,/,,}/$host")
	[[ $iommu == off ]] || qemu+=(-device intel-iommu,caching-mode=on,intremap=off)

	[[ -z ${option[sync-writes]} ]] || sync=true
	for ((i = 0; i < controllers; i++)); do
		qemu+=(-device "$(jq -nc --arg path "$host.usb4.$i" --argjson sync "$sync" '{
			driver: "vfio-user-pci", socket: {type: "unix", path: $path},
			"x-no-posted-writes": $sync, "x-msg-timeout": 60000}')")
	done

	qemu+=(-device pcie-root-port,id=virtio,chassis=1,hotplug=off
		-netdev "stream,id=management,addr.type=unix,addr.path=$host.ethernet")
	add_virtio "virtio-net-pci,netdev=management,mac=52:54:00:00:00:0$number,romfile="
	add_ports "$host"
	add_folder cache "$CACHE" on
	add_folder checkout "$CHECKOUT" on
	add_folder share "${option[share]}" on
	add_folder out "${option[out]}" off
	if [[ ${option[disk]}${option[systemd]} ]]; then
		add_lab_service
		cmdline+=' systemd.wants=lab.service systemd.getty_auto=no'
	fi
	if [[ ${option[disk]} ]]; then
		add_disk "$cmdline"
		return
	fi
	if [[ ${option[systemd]} ]]; then
		add_layer "$host"
		# The image's caches are up to date, and a guest would take minutes to rebuild them.
		cmdline+=' systemd.condition_needs_update=0'
	fi
	if [[ ${option[secure-boot]} ]]; then
		add_secure_boot "$host" "$cmdline"
	else
		qemu+=(-kernel "$kernel_folder/kernel" -initrd initramfs.cpio -append "$cmdline")
	fi
}
