// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Works out the variables for NCCL, RCCL, UCX, Gloo, llama.cpp and vLLM. */
#include "cmd/env/settings.h"

#include "model/host.h"
#include "model/routes.h"
#include "util/files.h"

#define GLOO_INTERFACE "GLOO_SOCKET_IFNAME="
/* NCCL's own guess, where the address is not this namespace's. */
#define USUAL_PREFIX 24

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

static struct address subnet_of(const struct device *port)
{
	const struct address *own = own_address(port->address);
	struct address subnet = {};

	if (own)
		return *own;
	if (port->address)
		parse_address(port->address, &subnet);
	subnet.prefix = USUAL_PREFIX;
	return subnet;
}

bool may_lead_apart(const struct devices *ports)
{
	struct address first = subnet_of(ports->item);

	for (size_t i = 1; i < ports->count && !ports->item->infiniband; i++) {
		struct address other = subnet_of(&ports->item[i]);

		if (!subnets_overlap(&first, &other))
			return true;
	}
	return false;
}

static void add_common(struct list *common, const struct devices *ports)
{
	struct address subnet = subnet_of(ports->item);

	list_extend(common, WORDS("NCCL_NET=IB", "NCCL_IB_DISABLE=0"));
	/*
	 * A device that copies with the CPU cannot reach a GPU's memory. On Ubuntu's
	 * kernels RCCL registers some for its flush, whatever the level says.
	 */
	if (ports->item->kind != KIND_CARD || strix_halo_gpu())
		list_extend(common, WORDS("NCCL_NET_GDR_LEVEL=0",
					  "NCCL_DMABUF_ENABLE=0",
					  "NCCL_GDR_FLUSH_DISABLE=1"));
	if (may_lead_apart(ports) && subnet.family == AF_INET)
		list_extend(common, WORDS("NCCL_IB_SUBNET_AWARE_ROUTING=1",
					  format("NCCL_IB_SUBNET_PREFIX_LEN=%d",
						 subnet.prefix)));
	/* Open MPI picks UCX by itself only for Mellanox's drivers. */
	list_extend(common, WORDS("UCX_TLS=^tcp", "OMPI_MCA_pml=ucx",
				  "OMPI_MCA_pml_ucx_tls=any",
				  "OMPI_MCA_pml_ucx_devices=any",
				  "OMPI_MCA_btl=^tcp,ofi,openib,uct",
				  "RAY_DEDUP_LOGS=0"));
	/* vLLM sets this itself only since February 2026. */
	if (file_exists("/dev/kfd"))
		list_add(common,
			 "RAY_EXPERIMENTAL_NOSET_HIP_VISIBLE_DEVICES=1");
	/* To Ray, memory that the GPU shares looks full. */
	if (strix_halo_gpu())
		list_add(common, "RAY_memory_monitor_refresh_ms=0");
}

static void add_gid_index(struct list *numbers, const struct devices *ports)
{
	int index = ports->item->gid_index;

	if (index < 0)
		return;
	for (size_t i = 1; i < ports->count; i++)
		if (ports->item[i].gid_index != index)
			index = -1;
	/* One index goes for all ports, so where they differ each must be looked up. */
	list_add(numbers, format("NCCL_IB_GID_INDEX=%d", index));
	list_add(numbers, index < 0 ? "UCX_IB_GID_INDEX=auto" :
				      format("UCX_IB_GID_INDEX=%d", index));
	if (ports->count == 1)
		list_add(numbers, format("GGML_RDMA_GID=%d", index));
}

static void check_gids(const struct devices *ports)
{
	for (size_t i = 0; i < ports->count; i++) {
		const struct device *port = &ports->item[i];

		if (is_out_of_namespace(port))
			die("%s is not in this network namespace; start the container with --network host",
			    port->interface);
		if (!port->infiniband && !port->address)
			die("%s has no GID with an IP address; %s, or see tbv doctor",
			    port->name,
			    port->kind == KIND_USB4 ? "run tbv up" :
						      "give its interface one");
	}
}

struct settings node_settings(const struct devices *ports, const char *wanted)
{
	const char *interface = setup_interface(ports->item, wanted);
	const char *address = setup_address(ports->item, wanted);
	struct settings settings = {};

	check_gids(ports);
	if (wanted && !address)
		die("the interface '%s' has no IPv4 address", wanted);
	add_common(&settings.common, ports);
	list_extend(&settings.names,
		    WORDS(format("NCCL_IB_HCA==%s", port_names(ports)),
			  format("UCX_NET_DEVICES=%s", port_names(ports))));
	/* With no name, llama.cpp takes the port that has its socket's address. */
	if (ports->count == 1)
		list_add(&settings.names,
			 format("GGML_RDMA_DEV=%s", ports->item->name));
	if (interface)
		list_extend(&settings.names,
			    WORDS(format("NCCL_SOCKET_IFNAME==%s", interface),
				  format(GLOO_INTERFACE "%s", interface)));
	add_gid_index(&settings.numbers, ports);
	if (address)
		list_add(&settings.numbers, format("VLLM_HOST_IP=%s", address));
	return settings;
}

/* PyTorch takes the device from the variable that otherwise names an interface. */
void add_gloo_verbs(struct settings *settings, const struct device *device)
{
	struct list names = {};

	for (size_t i = 0; i < settings->names.count; i++)
		if (!starts_with(settings->names.item[i], GLOO_INTERFACE))
			list_add(&names, settings->names.item[i]);
	list_extend(
		&names,
		WORDS(format(GLOO_INTERFACE "%s", device->name),
		      "GLOO_DEVICE_TRANSPORT=IBVERBS",
		      format("TORCH_GLOO_IBV_PORT=%d", device->port),
		      format("TORCH_GLOO_IBV_INDEX=%d",
			     device->gid_index > 0 ? device->gid_index : 0)));
	settings->names = names;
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
