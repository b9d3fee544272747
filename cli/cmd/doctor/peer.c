// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The way to another host and back. That host's agent takes the other half. */
#include "cmd/doctor/doctor.h"
#include "model/cluster.h"
#include "model/fabric.h"
#include "model/host.h"
#include "model/routes.h"
#include "model/system.h"
#include "util/process.h"
#include "util/tcp.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

#define SSH_SECONDS 60
#define CONNECT_SECONDS 5
#define MAX_CLOCK_SKEW_SECONDS 5

/* Gives a listener, or -1, to which the other side can try to connect. */
static int put_greeting(json_object *node, const struct device *device)
{
	int listener =
		device && device->address ? tcp_listen(device->address, 0) : -1;

	describe_node(node, device);
	put_whole(node, "tcp_port", listener < 0 ? -1 : socket_port(listener));
	put_whole(node, "time", time(NULL));
	return listener;
}

/* Gives 0 or an errno, or -1 if the node offers nothing to connect to. */
static int try_connection(json_object *node)
{
	const char *text = get_text(node, "address");
	struct address address;
	int fd;

	if (!text || !parse_address(text, &address) ||
	    get_whole(node, "tcp_port") <= 0)
		return -1;
	fd = tcp_connect(text, get_whole(node, "tcp_port"), CONNECT_SECONDS);
	return fd < 0 ? errno : close(fd);
}

/* The device of the same name, or else one of the same kind. */
static const struct device *matching_device(json_object *node)
{
	const char *name = get_text(node, "device");
	const struct device *device =
		name ? find_device(format("%s:%lld", name,
					  get_whole(node, "port"))) :
		       NULL;

	if (same(get_text(node, "kind"), "usb4"))
		return device ?: find_device(USB4_INTERFACE);
	return device && device->active ? device : find_device(NULL);
}

void answer_greeting(json_object *order, json_object *reply)
{
	struct list ssh = split(getenv("SSH_CONNECTION"), " ");
	const struct device *device = matching_device(order);

	put_greeting(reply, device);
	put_flag(reply, "ssh_on_data_link",
		 device && ssh.count > 2 && same(ssh.item[2], device->address));
}

void answer_by_calling_back(json_object *order, json_object *reply)
{
	const char *host = get_text(order, "host") ?: "";
	struct remote caller;
	struct outcome login;
	struct list words;

	check_host_name(host);
	caller = remote_at(&(struct cluster){ .always_ssh = true }, host);
	put_whole(reply, "connect_error", try_connection(order));
	words = ssh_command(&caller);
	list_add(&words, "true");
	login = capture(words.item, SSH_SECONDS);
	put_text(reply, "ssh_error",
		 login.status ? outcome_reason(&login) : NULL);
	put_text(reply, "ssh_address",
		 host_resolves(host) ? NULL : caller.address);
}

void explain_silence(const struct remote *peer, const char *error)
{
	const char *host = shell_word(peer->host);

	finding(FAIL, starts_with(error, NO_TBV) ? "agreement" : "ssh",
		"%s: %s", peer->host, error);
	if (starts_with(error, NO_TBV))
		fix("install the same tbv there", NULL);
	else if (contains(error, ": cannot run "))
		fix("install it",
		    install_command((struct packages){
			    "openssh-client", "openssh-clients", "openssh" }));
	else if (contains(error, "Host key verification failed"))
		fix("log in once, and compare its key; if that has changed and you know why, ssh-keygen -R forgets the old one",
		    format("ssh %s true", host));
	else if (contains(error, "Permission denied"))
		fix("give it your key, after ssh-keygen if you have none",
		    format("ssh-copy-id %s", host));
	else if (starts_with(error, NO_SSH) && peer->address &&
		 contains(error, format(" %s ", peer->address)))
		fix("that is its address on the cables; run tbv doctor there, or give --hosts its address on another network",
		    NULL);
	else if (starts_with(error, NO_SSH))
		fix("check the name, and that sshd runs there and its firewall admits SSH",
		    NULL);
}

static bool ping(const char *address, int mtu)
{
	int headers = strchr(address, ':') ? 48 : 28;

	return !capture(WORDS("ping", "-n", "-c", "1", "-W", "3", "-M", "do",
			      "-s", format("%d", mtu ? mtu - headers : 8), "--",
			      address),
			10)
			.status;
}

static void check_path_mtu(const struct device *device, const char *address)
{
	if (device->mtu > 0 && ping(address, device->mtu)) {
		finding(PASS, "path-mtu", "a packet of %d bytes reaches %s",
			device->mtu, address);
	} else if (device->mtu <= 0 || !ping(address, 0)) {
		finding(UNKNOWN, "path-mtu",
			"ping is missing, or %s does not answer it", address);
	} else {
		finding(FAIL, "path-mtu",
			"small packets reach %s, and those of %d bytes do not",
			address, device->mtu);
		fix("raise the MTU on the peer and on every switch between",
		    NULL);
	}
}

static bool check_route(const struct device *device, const char *address,
			const char *host)
{
	const char *interface = address ? route_interface(address, NULL) : NULL;

	if (!address || !device->address) {
		if (device->infiniband)
			return false;
		finding(FAIL, "route",
			"%s has no address on its RDMA interface",
			address ? "this host" : host);
		fix("run tbv doctor there", NULL);
		return false;
	}
	if (!finding(same(interface, device->interface) ? PASS : FAIL, "route",
		     "%s, %s's address, is reached by %s", address, host,
		     same(address, device->address) ?
			     "nothing: it is this host's too" :
		     interface ?:
				 "no route"))
		return true;
	fix(format("give both ends of %s different addresses in one subnet",
		   device->interface),
	    NULL);
	return false;
}

static void check_connection(int error, const char *from, const char *to,
			     const char *interface)
{
	if (error < 0)
		finding(UNKNOWN, "peer-firewall",
			"%s could not try to connect to %s", from, to);
	else if (finding(error ? FAIL : PASS, "peer-firewall",
			 "TCP from %s to a high port of %s: %s", from, to,
			 error ? strerror(error) : "connected"))
		/* Which firewall that host has is not known here. */
		fix(format("open the firewall on %s, where tbv doctor as root tells how",
			   to),
		    same(interface, USB4_INTERFACE) ? "sudo tbv up --trust" :
						      NULL);
}

static void check_management(json_object *theirs, json_object *way_back,
			     const char *host)
{
	const char *caller = get_text(way_back, "ssh_address") ?: host_name();

	if (finding(get_flag(theirs, "ssh_on_data_link") ? WARN : PASS,
		    "management-path", "SSH to %s %s the RDMA link", host,
		    get_flag(theirs, "ssh_on_data_link") ? "runs over" :
							   "avoids"))
		fix("use a second network for SSH, so that you can still get in when the link is down",
		    NULL);
	if (!way_back)
		finding(UNKNOWN, "ssh-back", "%s did not report", host);
	else if (finding(get_text(way_back, "ssh_error") ? WARN : PASS,
			 "ssh-back", "from %s to %s: %s", host, host_name(),
			 get_text(way_back, "ssh_error") ?: "no prompt"))
		fix("needed only to start jobs from that host",
		    shell_line(WORDS("ssh", "-t", host,
				     format("ssh-copy-id %s",
					    shell_word(caller)))));
}

static void check_answers(const struct device *device, json_object *theirs,
			  struct session *session, json_object *order,
			  const char *host)
{
	long long skew = llabs(get_whole(theirs, "time") - time(NULL));
	const char *address = get_text(theirs, "address");
	json_object *way_back;
	bool routed;

	finding(PASS, "ssh", "%s lets this user in without a prompt", host);
	if (finding(skew > MAX_CLOCK_SKEW_SECONDS ? WARN : PASS, "peer-clock",
		    "%s's clock is %lld s from this one", host, skew))
		fix("turn NTP on, on both", ntp_command());
	if (!get_text(theirs, "device")) {
		finding(FAIL, "agreement", "%s has no such RDMA device", host);
		fix("run tbv doctor there", NULL);
		return;
	}
	routed = check_route(device, address, host);
	if (routed) {
		check_path_mtu(device, address);
		check_connection(try_connection(theirs), host_name(), host,
				 get_text(theirs, "interface"));
	}
	put_text(order, "order", "call back");
	way_back =
		session_ask(session, order, SSH_SECONDS + 2 * CONNECT_SECONDS);
	if (routed)
		check_connection(get_whole(way_back, "connect_error"), host,
				 host_name(), device->interface);
	check_management(theirs, way_back, host);
}

json_object *check_way(const struct device *device, const struct remote *peer)
{
	struct session session = open_session(peer, WORDS("agent"), -1);
	json_object *order = new_order("greet"), *theirs;
	int listener = put_greeting(order, device);
	const char *error;

	theirs = session_ask(&session, order, SSH_SECONDS);
	if (theirs)
		check_answers(device, theirs, &session, order, peer->host);
	error = close_session(&session, NULL);
	if (!theirs)
		explain_silence(peer, error);
	if (listener >= 0)
		close(listener);
	return get_text(theirs, "device") ? theirs : NULL;
}
