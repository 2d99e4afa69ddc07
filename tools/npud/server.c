// SPDX-License-Identifier: MIT
/* Listens, keeps a supervisor running for each guest, and passes the guests on to a successor. */
#include <err.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "guest_turns.h"
#include "handover.h"
#include "kernels/macros.h"
#include "listener.h"
#include "npud.h"
#include "process.h"
#include "supervisor.h"

/* A supervisor that crashes this often would do so for ever. */
#define MAX_CRASHES 5
/* A supervisor may be stuck in a reply to a frozen QEMU. Other QEMUs wait 5 seconds for theirs. */
#define SUPERVISOR_GRACE_SECONDS 2

struct guest {
	int parcel; /* -1 in a free slot */
	pid_t supervisor; /* or zero */
	uint32_t crashes;
};

struct server {
	const struct config *config;
	int listeners[TRANSPORT_COUNT];
	int signals;
	int guest_table;
	struct guest *guests;
	uint32_t slots; /* above --max-guests, if a predecessor had more */
	uint32_t guest_count;
};

#define for_each_guest(each, server)                                                           \
	for (struct guest *each = (server)->guests; each < (server)->guests + (server)->slots; \
	     each++)                                                                           \
		if (each->parcel >= 0)

static struct guest *add_guest(struct server *server, int parcel)
{
	struct guest *guest = server->guests;

	while (guest->parcel >= 0)
		guest++;
	*guest = (struct guest){ .parcel = parcel };
	server->guest_count++;
	return guest;
}

static void remove_guest(struct server *server, struct guest *guest)
{
	parcel_hang_up(guest->parcel);
	handover_discard(guest->parcel);
	*guest = (struct guest){ .parcel = -1 };
	server->guest_count--;
}

/* Returns true in the child, which has nothing of the other guests'. */
static bool fork_supervisor(struct server *server, struct guest *guest)
{
	guest->supervisor = fork_dependant();
	if (guest->supervisor < 0) {
		warn("dropped a guest: fork");
		remove_guest(server, guest);
		return false;
	}
	if (guest->supervisor)
		return false;
	for_each_guest(other, server) {
		if (other != guest)
			close(other->parcel);
	}
	for (int i = 0; i < TRANSPORT_COUNT; i++)
		if (server->listeners[i] >= 0)
			close(server->listeners[i]);
	close(server->signals);
	return true;
}

static void resume_guest(struct server *server, struct guest *guest)
{
	if (fork_supervisor(server, guest))
		_exit(supervise_saved_guest(server->config, server->guest_table, guest->parcel));
}

static void admit_guest(struct server *server, enum transport_kind transport, int connection)
{
	struct parcel parcel;
	int error;

	if (server->guest_count >= server->config->max_guests) {
		warnx("refused a guest: --max-guests is %u", server->config->max_guests);
		return;
	}
	error = parcel_create(&parcel);
	if (error) {
		warnx("refused a guest: %s", strerror(-error));
		return;
	}
	handover_store(parcel.holder);
	if (fork_supervisor(server, add_guest(server, parcel.holder)))
		_exit(supervise_new_guest(server->config, server->guest_table, transport,
					  connection, parcel));
	close(parcel.sender);
}

static void accept_guest(struct server *server, enum transport_kind transport)
{
	int connection = accept4(server->listeners[transport], NULL, NULL, SOCK_CLOEXEC);

	if (connection < 0) {
		if (errno != EAGAIN && errno != ECONNABORTED) {
			warn("accept");
			sleep(1); /* the connection is still pending, and would make this spin */
		}
		return;
	}
	admit_guest(server, transport, connection);
	close(connection);
}

static bool guest_waits(struct guest *guest, int status)
{
	if (WIFEXITED(status))
		return WEXITSTATUS(status) == EXIT_GUEST_WAITS;
	warnx("supervisor %d died: %s", guest->supervisor, strsignal(WTERMSIG(status)));
	if (WTERMSIG(status) == SIGKILL || ++guest->crashes < MAX_CRASHES)
		return true;
	warnx("dropped its guest after %d crashes", MAX_CRASHES);
	return false;
}

/* Returns how many still run. */
static uint32_t reap_supervisors(struct server *server, int wait_options)
{
	uint32_t running = 0;
	int status;

	for_each_guest(guest, server) {
		if (!guest->supervisor)
			continue;
		if (waitpid(guest->supervisor, &status, wait_options) <= 0) {
			running++;
			continue;
		}
		if (!guest_waits(guest, status))
			remove_guest(server, guest);
		guest->supervisor = 0;
	}
	return running;
}

static void resume_guests(struct server *server)
{
	for_each_guest(guest, server) {
		if (!guest->supervisor)
			resume_guest(server, guest);
	}
}

static void signal_supervisors(const struct server *server, int number)
{
	for_each_guest(guest, server) {
		if (guest->supervisor)
			kill(guest->supervisor, number);
	}
}

/* Other signals stay pending, for after an exec. */
static void end_supervisors(struct server *server, int number)
{
	const struct timespec grace = { .tv_sec = SUPERVISOR_GRACE_SECONDS };
	sigset_t child;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	signal_supervisors(server, number);
	while (reap_supervisors(server, WNOHANG))
		if (sigtimedwait(&child, NULL, &grace) < 0 && errno == EAGAIN)
			break;
	signal_supervisors(server, SIGKILL);
	reap_supervisors(server, 0);
}

static void take_over_listener(struct server *server, int fd)
{
	const struct config *config = server->config;

	for (int i = 0; i < TRANSPORT_COUNT; i++) {
		if (config->sockets[i] && server->listeners[i] < 0 &&
		    listener_take_over(fd, config->sockets[i], config->group)) {
			server->listeners[i] = fd;
			return;
		}
	}
	handover_discard(fd);
}

static void take_over(struct server *server)
{
	const int end = HANDOVER_FIRST_FD + handover_receive();
	uint32_t parcels = 0;

	for (int fd = HANDOVER_FIRST_FD; fd < end; fd++)
		parcels += handover_is_parcel(fd);
	server->slots = MAX(server->config->max_guests, parcels);
	server->guests = calloc(server->slots, sizeof(*server->guests));
	if (!server->guests)
		err(EXIT_FAILURE, "--max-guests");
	for (uint32_t i = 0; i < server->slots; i++)
		server->guests[i].parcel = -1;
	for (int i = 0; i < TRANSPORT_COUNT; i++)
		server->listeners[i] = -1;

	for (int fd = HANDOVER_FIRST_FD; fd < end; fd++) {
		if (handover_is_parcel(fd))
			add_guest(server, fd);
		else
			take_over_listener(server, fd);
	}
	if (parcels)
		warnx("taking over %u guest%s", parcels, parcels == 1 ? "" : "s");
}

static void open_listeners(struct server *server)
{
	const struct config *config = server->config;

	for (int i = 0; i < TRANSPORT_COUNT; i++) {
		if (!config->sockets[i] || server->listeners[i] >= 0)
			continue;
		server->listeners[i] = listener_create(config->sockets[i], config->group);
		handover_store(server->listeners[i]);
	}
}

/* Descriptors in parcels count towards the limit too. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

/* Returns the signal that ends this server. */
static int serve(struct server *server)
{
	for (;;) {
		struct pollfd events[1 + TRANSPORT_COUNT] = {
			[TRANSPORT_COUNT] = { .fd = server->signals, .events = POLLIN },
		};
		int number;

		for (int i = 0; i < TRANSPORT_COUNT; i++)
			events[i] = (struct pollfd){ .fd = server->listeners[i], .events = POLLIN };
		if (poll(events, ARRAY_SIZE(events), -1) < 0)
			continue;
		number = take_signal(server->signals);
		if (number && number != SIGCHLD)
			return number;
		reap_supervisors(server, WNOHANG);
		resume_guests(server);
		for (int i = 0; i < TRANSPORT_COUNT; i++)
			if (events[i].revents)
				accept_guest(server, i);
	}
}

static _Noreturn void start_anew(struct server *server)
{
	int fds[TRANSPORT_COUNT + MAX_GUESTS];
	size_t count = 0;

	sd_notify(false, "RELOADING=1");
	end_supervisors(server, SIGUSR1);
	for (int i = 0; i < TRANSPORT_COUNT; i++)
		if (server->listeners[i] >= 0)
			fds[count++] = server->listeners[i];
	for_each_guest(guest, server) {
		if (count < ARRAY_SIZE(fds))
			fds[count++] = guest->parcel;
	}
	handover_exec(server->config->argv, fds, count);
}

static void shut_down(struct server *server)
{
	for (int i = 0; i < TRANSPORT_COUNT; i++) {
		if (server->listeners[i] < 0)
			continue;
		unlink(server->config->sockets[i]);
		handover_discard(server->listeners[i]);
	}
	end_supervisors(server, SIGTERM);
	if (handover_has_store())
		return;
	for_each_guest(guest, server)
		parcel_hang_up(guest->parcel);
}

int server_main(const struct config *config)
{
	struct server server = { .config = config };
	int number;

	prctl(PR_SET_NAME, "npud");
	raise_descriptor_limit();
	take_over(&server);
	server.signals = catch_signals();
	server.guest_table = guest_table_create(&(struct config){ .max_guests = server.slots });
	if (server.guest_table < 0)
		err(EXIT_FAILURE, "cannot create the table of guests");
	resume_guests(&server);
	open_listeners(&server);
	sd_notify(false, "READY=1");

	number = serve(&server);
	if (number == SIGUSR2)
		start_anew(&server);
	if (number == SIGUSR1 && handover_has_store()) {
		end_supervisors(&server, SIGUSR1);
	} else {
		if (number == SIGUSR1)
			warnx("there is no descriptor store, so the guests' devices end");
		shut_down(&server);
	}
	free(server.guests);
	return EXIT_SUCCESS;
}
