// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* tbv env: the settings of this node, for shells, containers and mpirun. */
#include "cmd/env.h"

#include "cmd/commands.h"
#include "model/host.h"
#include "model/routes.h"
#include "model/topology.h"
#include "util/files.h"
#include "util/options.h"
#include "util/process.h"
#include "util/remote.h"

#include <errno.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum style {
	STYLE_SH,
	STYLE_DOCKER,
	STYLE_PODMAN,
	STYLE_TOOLBOX,
	STYLE_MPIRUN
};

const char *setup_interface(const struct device *device, const char *wanted)
{
	if (wanted)
		return wanted;
	/* InfiniBand works without IPoIB, and any network will do for set-up. */
	return device->address ? device->interface : default_interface();
}

const char *setup_address(const struct device *device, const char *wanted)
{
	const char *interface = setup_interface(device, wanted);

	if (device->address && same(interface, device->interface))
		return device->address;
	return interface_address(interface);
}

static void add_common(struct list *common, const struct device *device)
{
	list_extend(common, WORDS("NCCL_NET=IB", "NCCL_IB_DISABLE=0"));
	/* A device that copies with the CPU cannot reach a GPU's memory. */
	if (device->kind != KIND_CARD || strix_halo_gpu())
		list_extend(common, WORDS("NCCL_NET_GDR_LEVEL=0",
					  "NCCL_DMABUF_ENABLE=0"));
	/* Open MPI picks UCX by itself only for Mellanox's drivers. */
	list_extend(common, WORDS("UCX_TLS=^tcp", "OMPI_MCA_pml=ucx",
				  "OMPI_MCA_pml_ucx_tls=any",
				  "OMPI_MCA_pml_ucx_devices=any",
				  "OMPI_MCA_btl=^tcp,ofi,openib,uct",
				  "RAY_DEDUP_LOGS=0"));
	if (file_exists("/dev/kfd"))
		list_add(common,
			 "RAY_EXPERIMENTAL_NOSET_ROCR_VISIBLE_DEVICES=1");
	/* To Ray, memory that the GPU shares looks full. */
	if (strix_halo_gpu())
		list_add(common, "RAY_memory_monitor_refresh_ms=0");
}

struct settings node_settings(const struct device *device, const char *wanted)
{
	const char *interface = setup_interface(device, wanted);
	const char *address = setup_address(device, wanted);
	const char *port = format("%s:%d", device->name, device->port);
	struct settings settings = {};

	if (!device->infiniband && !device->address)
		die("%s has no GID with an IP address; %s, or see tbv doctor",
		    device->name,
		    device->kind == KIND_USB4 ? "run tbv up" :
						"give its interface one");
	if (wanted && !address)
		die("the interface '%s' has no IPv4 address", wanted);
	add_common(&settings.common, device);
	list_extend(&settings.names,
		    WORDS(format("NCCL_IB_HCA==%s", port),
			  format("UCX_NET_DEVICES=%s", port),
			  format("GGML_RDMA_DEV=%s", device->name)));
	if (interface)
		list_extend(&settings.names,
			    WORDS(format("NCCL_SOCKET_IFNAME==%s", interface),
				  format("GLOO_SOCKET_IFNAME=%s", interface)));
	if (device->gid_index >= 0)
		list_extend(
			&settings.numbers,
			WORDS(format("NCCL_IB_GID_INDEX=%d", device->gid_index),
			      format("UCX_IB_GID_INDEX=%d", device->gid_index),
			      format("GGML_RDMA_GID=%d", device->gid_index)));
	if (address)
		list_add(&settings.numbers, format("VLLM_HOST_IP=%s", address));
	return settings;
}

void export_settings(const struct list *settings)
{
	for (size_t i = 0; i < settings->count; i++) {
		char *value = format("%s", settings->item[i]);
		const char *name = strsep(&value, "=");

		if (value)
			setenv(name, value, 1);
	}
}

static void add_device(struct list *flags, enum style style, const char *path)
{
	struct list nodes = file_names(path, "*");
	struct stat status;

	if (!file_exists("%s", path))
		return;
	list_extend(flags, WORDS("--device", path));
	if (style != STYLE_DOCKER)
		return;
	/* By number, as the image's groups have other names and numbers. */
	for (size_t i = 0; i < (nodes.count ?: 1); i++) {
		const char *node =
			nodes.count ? format("%s/%s", path, nodes.item[i]) :
				      path;
		const char *flag;

		if (stat(system_path(node), &status) || !status.st_gid)
			continue;
		flag = format("--group-add=%d", status.st_gid);
		if (!list_has(flags, flag))
			list_add(flags, flag);
	}
}

/* tbv's run path has ../lib/tbv, for the libraries that few images hold. */
static void add_tbv_itself(struct list *flags)
{
	const char *const *symbol =
		WORDS("json_tokener_parse", "mnl_socket_open");
	char program[PATH_MAX];

	/* An unquoted $(tbv env) could not carry a path that needs quotes. */
	if (!realpath("/proc/self/exe", program) ||
	    shell_word(program) != program || strchr(program, ':'))
		return;
	list_extend(flags, WORDS("--volume",
				 format("%s:/usr/local/bin/tbv:ro", program)));
	for (; *symbol; symbol++) {
		const char *library = library_path(*symbol);

		if (library)
			list_extend(flags,
				    WORDS("--volume",
					  format("%s:/usr/local/lib/tbv/%s:ro",
						 library, base_name(library))));
	}
}

static void add_container_flags(struct list *flags, enum style style)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	long long memlock = -1;

	/* Rootless podman cannot pass the user's own hard limit. */
	if (style == STYLE_PODMAN && geteuid() &&
	    !getrlimit(RLIMIT_MEMLOCK, &limit) &&
	    limit.rlim_max != RLIM_INFINITY) {
		memlock = limit.rlim_max;
		notice("the container can lock only %s; see tbv doctor",
		       byte_size(memlock));
	}
	list_extend(flags,
		    WORDS("--network", "host", "--ipc", "host", "--ulimit",
			  format("memlock=%lld:%lld", memlock, memlock)));
	add_device(flags, style, "/dev/infiniband");
	add_device(flags, style, "/dev/dri");
	add_device(flags, style, "/dev/kfd");
	if (file_exists("/dev/kfd"))
		list_extend(flags,
			    WORDS("--security-opt", "seccomp=unconfined"));
	if (file_exists("/dev/nvidiactl"))
		list_extend(flags,
			    style == STYLE_DOCKER ?
				    WORDS("--gpus", "all") :
				    WORDS("--device", "nvidia.com/gpu=all"));
	if (style == STYLE_PODMAN)
		list_extend(flags, WORDS("--group-add", "keep-groups"));
	if (selinux_enforces())
		list_extend(flags, WORDS("--security-opt", "label=disable"));
	add_tbv_itself(flags);
}

static void print_exports(const struct list *settings)
{
	for (size_t i = 0; i < settings->count; i++) {
		const char *setting = settings->item[i],
			   *value = strchr(setting, '=') + 1;

		printf("export %.*s%s\n", (int)(value - setting), setting,
		       shell_word(value));
	}
}

static struct list as_arguments(const struct list *settings, enum style style)
{
	struct list words = {};

	/* A toolbox shares the host's devices, network and limits already. */
	if (style == STYLE_TOOLBOX)
		list_add(&words, "env");
	else if (style != STYLE_MPIRUN)
		add_container_flags(&words, style);
	for (size_t i = 0; i < settings->count; i++) {
		if (style != STYLE_TOOLBOX)
			list_add(&words,
				 style == STYLE_MPIRUN ? "-x" : "--env");
		list_add(&words, settings->item[i]);
	}
	return words;
}

static void print_json(const struct list *settings,
		       const struct list *arguments)
{
	json_object *report = new_object(),
		    *variables = put_object(report, "environment");

	for (size_t i = 0; i < settings->count; i++) {
		char *value = format("%s", settings->item[i]);
		const char *name = strsep(&value, "=");

		put_text(variables, name, value);
	}
	if (arguments->count)
		put_words(report, "arguments", arguments->item);
	puts(json_text(report));
}

static struct list ordered_hosts(const char *given)
{
	struct fabric fabric = read_fabric();
	struct topology topology = read_topology(&fabric);
	struct list hosts = {};

	if (!same(given, "all"))
		hosts = split(given, ",");
	else
		for (size_t i = 0; i < topology.count; i++)
			list_add(&hosts, topology.station[i].name);
	if (!hosts.count)
		misuse("--hosts needs names, as in a,b; 'all' is for USB4 hosts");
	for (size_t i = 0; i < hosts.count; i++)
		check_host_name(hosts.item[i]);
	return in_ring_order(&topology, &hosts);
}

static void add_hosts(struct list *settings, const struct list *hosts)
{
	list_add(settings, format("TBV_HOSTS=%s", list_join(hosts, ",")));
	for (size_t i = 0; i < hosts->count; i++)
		if (same_host(hosts->item[i], host_name()))
			list_add(settings, format("TBV_NODE_RANK=%zu", i));
}

int env_main(int argc, char **argv)
{
	const char *device = NULL, *interface = NULL, *style_name = NULL;
	const char *host_names = NULL;
	bool json = false;
	const struct option_spec options[] = {
		VALUE("format", "FORMAT", &style_name,
		      "sh (default), docker, podman, toolbox or mpirun"),
		DEVICE_VALUE(&device),
		VALUE("interface", "NAME", &interface,
		      "for set-up traffic; by default the device's own"),
		VALUE("hosts", "HOST,...", &host_names,
		      "put these, or all, in ring order"),
		JSON_FLAG(&json),
		{},
	};
	struct list command = parse_options(argc, argv, options).passed_on,
		    all = {};
	enum style style = option_choice("--format", style_name,
					 WORDS("sh", "docker", "podman",
					       "toolbox", "mpirun"));
	struct list hosts = {}, arguments = {};
	struct settings settings;

	if (command.count && (json || style_name))
		misuse("--format and --json print the settings, and take no command");
	settings = node_settings(need_device(device), interface);
	list_extend(&all, settings.common.item);
	list_extend(&all, settings.names.item);
	/* mpirun hands one value to all nodes; the libraries then find the GID. */
	if (style != STYLE_MPIRUN)
		list_extend(&all, settings.numbers.item);
	if (host_names)
		hosts = ordered_hosts(host_names);
	if (hosts.count && style == STYLE_MPIRUN)
		list_extend(&arguments,
			    WORDS("--host", list_join(&hosts, ",")));
	else if (hosts.count)
		add_hosts(&all, &hosts);
	if (style != STYLE_SH)
		list_extend(&arguments, as_arguments(&all, style).item);

	if (command.count) {
		export_settings(&all);
		execvp(command.item[0], (char *const *)command.item);
		die("cannot run %s: %s", command.item[0], strerror(errno));
	}
	if (json)
		print_json(&all, &arguments);
	else if (style == STYLE_SH)
		print_exports(&all);
	else
		puts(shell_line(arguments.item));
	return EXIT_SUCCESS;
}
