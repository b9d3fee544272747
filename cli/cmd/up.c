// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* tbv up and tbv down: the steps that set a USB4 host up. */
#include "cmd/admin/admin.h"
#include "cmd/commands.h"
#include "model/fabric.h"
#include "model/firewall.h"
#include "model/members.h"
#include "model/routes.h"
#include "model/system.h"
#include "model/users.h"
#include "setup/firewall.h"
#include "setup/manager.h"
#include "setup/memlock.h"
#include "setup/trust.h"
#include "setup/undo.h"
#include "util/files.h"
#include "util/options.h"
#include "util/process.h"
#include "util/quantity.h"

#define INTERFACE_FOLDER "/sys/class/net/" USB4_INTERFACE
#define PEER_WAIT_SECONDS 15
#define GID_WAIT_SECONDS 15
#define MAX_ATTEMPTS 32
/* IPv6 needs the first, and the driver takes no more than the second. */
#define LEAST_MTU 1280
#define MOST_MTU 65520

/* @option is for the module, or NULL. */
static void load_modules(const char *option)
{
	if (!module_is_loaded()) {
		const char *reason =
			try_change(WORDS("modprobe", USB4_MODULE, option));

		if (reason)
			die("the module did not load: %s; tbv doctor tells why",
			    reason);
		/* thunderbolt-net can come up only once its rail is free. */
		record_undo(WORDS("rmmod", USB4_MODULE), USB4_FOLDER,
			    UNDO_FIRST);
	}
	/* librdmacm needs it. It stays loaded, as other devices share it. */
	if (!file_exists("/sys/class/misc/rdma_cm"))
		change(WORDS("modprobe", "rdma_ucm"), NULL, NULL);
}

/* Gives whether the disk has come from another machine. */
static bool load_with_members(const struct network_wish *wish,
			      json_object *state)
{
	enum identity_change key;
	const char *problem;

	if (wish->restore) {
		load_modules(wish->open ? NULL : "members_only=1");
		problem = sync_trust();
		if (problem)
			notice("%s", problem);
		return false;
	}
	key = begin_membership(wish->open);
	load_modules(NULL);
	if (wish->open) {
		open_membership();
	} else {
		close_membership(state);
		if (!udev_keeps_trust())
			notice("udev does not run here, or lacks the rule of make install; run tbv up after each load of the module, and once all hosts have joined");
	}
	return key == IDENTITY_REPLACED;
}

static void forget_hosts(const struct list *hosts)
{
	for (size_t i = 0; i < hosts->count; i++)
		if (!forget_host(hosts->item[i]))
			notice("%s is not a member", plain(hosts->item[i]));
}

/* If somebody else loaded the module, it stays, and keeps the rail. */
static void set_down(const char *name)
{
	change(WORDS("ip", "link", "set", "dev", name, "down"), NULL, NULL);
	record_undo(WORDS("ip", "link", "set", "dev", name, "up"),
		    format("/sys/class/net/%s", name), UNDO_IF_POSSIBLE);
}

/* thunderbolt-net holds its rings for as long as its interface is up. */
static void free_rails(enum manager manager, bool persist)
{
	struct list all = tbnet_interfaces(), idle = {}, raised = {};
	bool shared = same(module_parameter("tbnet"), "allow");

	for (size_t i = 0; i < all.count; i++) {
		const char *name = all.item[i];
		const char *use = shared ? "the module has tbnet=allow" :
					   interface_use(name);

		if (use) {
			printf("%s keeps its rail, since %s.\n", plain(name),
			       plain(use));
			continue;
		}
		list_add(&idle, name);
		if (interface_is_up(name))
			list_add(&raised, name);
	}
	manager_leave_alone(manager, &idle,
			    !shared && !module_serves_apple() &&
				    idle.count == all.count,
			    persist);
	for (size_t i = 0; i < raised.count; i++)
		set_down(raised.item[i]);
}

static bool peers_have_settled(void)
{
	struct fabric fabric = read_fabric();

	for (size_t i = 0; i < fabric.cable_count; i++) {
		const struct cable *cable = &fabric.cable[i];

		if (cable->offers_ours && !module_serves_only_apple() &&
		    (!cable->state || same(cable->state, "login")))
			return false;
	}
	for (size_t i = 0; i < fabric.peer_count; i++)
		if (same(fabric.peer[i].state, "connecting"))
			return false;
	return true;
}

static bool has_gid(void)
{
	const struct device *device = find_device(USB4_INTERFACE);

	/* With roce_netdev=, the GIDs are another interface's business. */
	return !device || device->address;
}

static bool wait_until(bool (*condition)(void), double seconds)
{
	double deadline = now() + seconds;

	while (!condition()) {
		if (now() > deadline)
			return false;
		pause_for(0.05);
	}
	return true;
}

/* Of two hosts that start at once and want one address, the lower GUID wins. */
static bool peer_has_claim(const struct address *address, const char *guid,
			   int attempt)
{
	struct fabric fabric = read_fabric();

	for (size_t i = 0; i < fabric.peer_count; i++) {
		const char *theirs = fabric.peer[i].guid;

		for (int their_attempt = 0; their_attempt <= attempt;
		     their_attempt++)
			if (same(automatic_address(theirs, their_attempt).text,
				 address->text) &&
			    (their_attempt < attempt ||
			     strcmp(theirs, guid) < 0))
				return true;
	}
	return false;
}

static struct address choose_address(bool dry_run)
{
	const char *guid = own_guid();

	if (!guid)
		die("the module has made no RDMA device; see tbv doctor");
	for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		struct address address = automatic_address(guid, attempt);

		if (!peer_has_claim(&address, guid, attempt) &&
		    (dry_run ||
		     address_is_taken(USB4_INTERFACE, &address) != 1))
			return address;
	}
	die("a peer answers for every address; give one, as in tbv up 192.168.77.1/24");
}

static const char *with_prefix(const struct address *address)
{
	return format("%s/%d", address->text, address->prefix);
}

/* The address that tbv up gave, or else one that somebody else did. */
static const struct address *present_address(json_object *state)
{
	const struct address *address = own_address(get_text(state, "address"));

	if (address && same(address->interface, USB4_INTERFACE))
		return address;
	return own_address(interface_address(USB4_INTERFACE));
}

/* What an earlier tbv up was given, or chose. */
static bool recorded_address(json_object *state, struct address *address)
{
	const char *text = get_text(state, "address");
	long long prefix = get_whole(state, "prefix");

	if (!text)
		return false;
	if (prefix < 0 && get_flag(state, "automatic"))
		prefix = atoi(after(AUTOMATIC_SUBNET, "/"));
	if (prefix < 0)
		prefix = prefix_in_settings(text);
	if (prefix < 0) {
		prefix = strchr(text, ':') ? 64 : 24;
		notice("%s was recorded without its prefix; taking /%lld, unless you give another",
		       text, prefix);
	}
	if (!parse_address(format("%s/%lld", text, prefix), address))
		die("'%s/%lld' in " STATE_FILE " is no address; give one", text,
		    prefix);
	return true;
}

static void check_subnet(const struct address *address, bool automatic)
{
	const char *other = interface_routing(address, USB4_INTERFACE);

	if (other)
		die("%s overlaps a network on %s; give %s, as in tbv up 192.168.77.1/24",
		    with_prefix(address), other,
		    automatic ? "every host an address" : "another address");
}

/* An automatic address stays through a change of the GUID, unless it was copied. */
static void settle_address(struct network_wish *wish, json_object *state,
			   bool copied)
{
	const struct address *present = present_address(state);
	bool automatic = get_flag(state, "automatic");
	struct address earlier;

	if (wish->address.text) {
		if (!wish->dry_run &&
		    address_is_taken(USB4_INTERFACE, &wish->address) == 1)
			die("a peer already has %s", wish->address.text);
		return;
	}
	if (!present && automatic && recorded_address(state, &earlier))
		present = &earlier;
	if (present && automatic &&
	    (copied || (!wish->dry_run &&
			address_is_taken(USB4_INTERFACE, present) == 1)))
		present = NULL;
	wish->address = present ? *present : choose_address(wish->dry_run);
	put_flag(state, "automatic", automatic || !present);
}

static void raise_interface(void)
{
	if (!interface_is_up(USB4_INTERFACE))
		change(WORDS("ip", "link", "set", "dev", USB4_INTERFACE, "up"),
		       WORDS("ip", "link", "set", "dev", USB4_INTERFACE,
			     "down"),
		       INTERFACE_FOLDER);
}

static void set_address(const struct network_wish *wish, json_object *state)
{
	const struct address *old = own_address(get_text(state, "address"));
	const char *text = wish->address.text;
	long long mtu = file_number(INTERFACE_FOLDER "/mtu");

	if (old && same(old->interface, USB4_INTERFACE) &&
	    !same(with_prefix(old), with_prefix(&wish->address)))
		change(WORDS("ip", "address", "flush", "dev", USB4_INTERFACE,
			     "to", old->text),
		       NULL, NULL);
	if (mtu >= 0 && mtu != wish->mtu)
		change(WORDS("ip", "link", "set", "dev", USB4_INTERFACE, "mtu",
			     format("%d", wish->mtu)),
		       WORDS("ip", "link", "set", "dev", USB4_INTERFACE, "mtu",
			     format("%lld", mtu)),
		       INTERFACE_FOLDER);
	/* One that somebody else gave is theirs to restore. */
	if (!wish->gives_address && own_address(text) &&
	    !same(text, get_text(state, "address")))
		return;
	put_text(state, "address", text);
	put_whole(state, "prefix", wish->address.prefix);
	if (!own_address(text))
		change(WORDS("ip", "address", "replace",
			     with_prefix(&wish->address), "dev",
			     USB4_INTERFACE),
		       WORDS("ip", "address", "flush", "dev", USB4_INTERFACE,
			     "to", text),
		       INTERFACE_FOLDER);
}

static void persist_system(void)
{
	change_file("/etc/modules-load.d/tbv.conf", USB4_MODULE "\nrdma_ucm\n",
		    NULL);
	lift_memlock();
}

static void print_result(const struct network_wish *wish)
{
	struct fabric fabric = read_fabric();
	json_object *trust = new_object();

	describe_trust(trust);
	printf(USB4_INTERFACE " is %s.\n", with_prefix(&wish->address));
	for (size_t i = 0; i < fabric.peer_count; i++)
		printf("Peer %s is %s, on %s.\n", fabric.peer[i].name,
		       fabric.peer[i].state,
		       fabric.peer[i].rails_up ||
				       fabric.peer[i].detours_up <= 0 ?
			       plural(fabric.peer[i].rails_up, "rail") :
			       plural(fabric.peer[i].detours_up,
				      "relayed route"));
	if (has_only_apple(&fabric))
		puts("Every cable leads to a Mac, which does not use it. See tbv doctor.");
	else if (!fabric.cable_count && get_flag(trust, "closed") &&
		 !array_length(get_value(trust, "members")))
		puts("No cable leads to another host. Plug the cables in, and run tbv up again.");
	else if (!fabric.peer_count &&
		 !array_length(get_value(trust, "refusals")))
		puts("There is no peer yet. Run tbv up on the other host.");
	puts(get_flag(trust, "closed") ?
		     "Only members are admitted; sudo tbv trust NAME adds one." :
		     "Any host that is plugged in gets RDMA, which no firewall sees.");
	print_members(trust);
	print_refusals(trust);
}

static void read_wish(struct network_wish *wish, struct cluster *cluster,
		      int argc, char **argv)
{
	struct list forget = {};
	const char *mtu = NULL;
	const struct option_spec options[] = {
		FLAG("persist", &wish->persist,
		     "survive a reboot, and lift the memlock limit"),
		FLAG("trust", &wish->trust, "open the firewall to the members"),
		FLAG("open", &wish->open,
		     "admit any host that is ever plugged in, and not only those on the cables now"),
		FLAG("restore", &wish->restore,
		     "admit no new host and make no key, as a start-up script wants"),
		VALUE("mtu", "BYTES", &mtu, "of tbv0; default 9000"),
		LIST("forget", "HOST,...", &forget,
		     "remove these members, as tbv trust --forget does"),
		FLAG("dry-run", &wish->dry_run,
		     "print the changes and make none"),
		ADMIN_OPTIONS(cluster),
		{},
	};
	struct list given = parse_options(argc, argv, options).own;
	struct address *address = &wish->address;

	wish->mtu = option_whole("--mtu", mtu, 0, LEAST_MTU, MOST_MTU);
	wish->gives_address = given.count;
	wish->forget = list_items(&forget);
	if (wish->restore && (wish->open || wish->trust || wish->persist))
		misuse("--restore leaves the membership as it is, so it takes no --open, --trust or --persist");
	if (cluster->given.count && (given.count || wish->restore))
		misuse("an address and --restore are for one host, and do not go with --hosts");
	if (wish->persist && is_nixos() && !cluster->given.count)
		die("on NixOS the configuration does what --persist would; set " NIXOS_OPTIONS
		    ".enable, and its address if you want your own");
	if (given.count && (!parse_address(trimmed(given.item[0]), address) ||
			    address->prefix < 0))
		misuse("'%s' is not ADDRESS/PREFIX, such as 192.168.77.1/24",
		       given.item[0]);
}

/* What an earlier tbv up was asked for holds until tbv down. */
static void merge_wish(struct network_wish *wish, json_object *state)
{
	struct address subnet;

	wish->persist |= get_flag(state, "persist");
	wish->open |= get_flag(state, "open") && !wish->trust;
	wish->trust |= get_flag(state, "trust");
	if (wish->open && wish->trust)
		die("--trust opens every service to the members, so it cannot go with --open; tbv down ends an earlier --trust");
	if (!wish->mtu)
		wish->mtu = get_whole(state, "mtu") > 0 ?
				    get_whole(state, "mtu") :
				    JUMBO_MTU;
	if (wish->address.text ||
	    (!get_flag(state, "automatic") && !present_address(state) &&
	     recorded_address(state, &wish->address))) {
		check_subnet(&wish->address, false);
		put_flag(state, "automatic", false);
	} else if (!present_address(state) &&
		   parse_address(AUTOMATIC_SUBNET, &subnet)) {
		check_subnet(&subnet, true);
	}
	put_flag(state, "trust", wish->trust);
	put_flag(state, "open", wish->open);
	put_whole(state, "mtu", wish->mtu);
	if (wish->persist)
		make_changes_last();
}

static struct list words_of(const struct network_wish *wish)
{
	struct list words = {};

	list_add(&words, "up");
	list_extend(&words, WORDS(wish->persist ? "--persist" : NULL));
	list_extend(&words, WORDS(wish->trust ? "--trust" : NULL));
	list_extend(&words, WORDS(wish->open ? "--open" : NULL));
	list_add_option(&words, "--mtu",
			wish->mtu ? format("%d", wish->mtu) : NULL);
	list_add_items(&words, "--forget", &wish->forget);
	return words;
}

int up_main(int argc, char **argv)
{
	struct cluster cluster = {};
	struct network_wish wish = {};
	enum manager manager;
	json_object *state;
	bool copied, managed;

	read_wish(&wish, &cluster, argc, argv);
	if (read_cluster(&cluster))
		return cluster_up(&cluster, words_of(&wish), wish.dry_run);
	state = open_changes(wish.dry_run);
	manager = running_manager();
	merge_wish(&wish, state);

	copied = load_with_members(&wish, state);
	forget_hosts(&wish.forget);
	free_rails(manager, wish.persist);
	raise_interface();
	if (wish.dry_run && !module_is_loaded() && !wish.address.text) {
		puts("The address comes from the module's GUID; give one to see the other steps.");
		return EXIT_SUCCESS;
	}
	if (!wish.dry_run && !wait_until(peers_have_settled, PEER_WAIT_SECONDS))
		notice("a peer does not answer yet");
	settle_address(&wish, state, copied);
	set_address(&wish, state);
	managed = manager_configure(manager, &wish);
	if (wish.persist && !managed)
		configure_by_udev(&wish);
	open_firewall(wish.trust, wish.persist,
		      managed && manager == MANAGER_NETWORKMANAGER);
	if (wish.persist)
		persist_system();
	put_whole(state, "cables", read_fabric().cable_count);
	save_changes();
	sync_trust();
	if (!wish.dry_run && !wait_until(has_gid, GID_WAIT_SECONDS))
		die("the address has given the port no GID; see tbv doctor");
	print_result(&wish);
	return EXIT_SUCCESS;
}

/* The kernel refuses an unload under their QPs, but names nobody. */
static void check_kernel_users(void)
{
	const struct device *device = find_device(USB4_INTERFACE);
	struct list users = device ? kernel_users(device) : (struct list){};

	if (users.count)
		die("%s is in use by %s; unmount or disconnect that first, on the clients if this host serves it",
		    device->name, list_join(&users, " and "));
}

/* The first step of tbv up --hosts gives this host its key, and admits nobody. */
int load_main(int argc, char **argv)
{
	bool again = false;
	const struct option_spec options[] = {
		FLAG("again", &again, "unload the module first"),
		{},
	};
	json_object *state;

	parse_options(argc, argv, options);
	state = open_changes(false);
	if (again) {
		check_kernel_users();
		change(WORDS("rmmod", USB4_MODULE), NULL, NULL);
	}
	/* A copied disk has its original's address too. */
	if (begin_membership(false) == IDENTITY_REPLACED &&
	    get_flag(state, "automatic"))
		put_text(state, "address", NULL);
	load_modules(NULL);
	close_to_named_hosts();
	put_flag(state, "open", false);
	save_changes();
	return EXIT_SUCCESS;
}

/* For the remove line of the module's options file. */
int check_unload_main(int argc, char **argv)
{
	parse_options(argc, argv, (const struct option_spec[]){ {} });
	check_kernel_users();
	return EXIT_SUCCESS;
}

int down_main(int argc, char **argv)
{
	struct cluster cluster = {};
	bool dry_run = false;
	const struct option_spec options[] = {
		FLAG("dry-run", &dry_run, "print the steps and take none"),
		ADMIN_OPTIONS(&cluster),
		{},
	};
	int failures;

	parse_options(argc, argv, options);
	if (read_cluster(&cluster))
		return cluster_down(&cluster, dry_run);
	if (array_length(get_value(open_changes(dry_run), "undo")))
		check_kernel_users();
	failures = undo_changes();
	if (failures)
		die("%s failed; run tbv down again once that is mended",
		    plural(failures, "step"));
	/* Not before the firewall has closed. */
	end_membership();
	return EXIT_SUCCESS;
}
