// Keeps TensorFlow's server on one address, by redirecting its calls of bind while it starts.
#define _GNU_SOURCE
#include "workarounds.h"

#ifdef __linux__
#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>

static struct sockaddr_in6 own;  // an IPv4 address is in its mapped form
static int confined_binds;

static int confined_bind(int socket, const struct sockaddr* address, socklen_t length) {
  if (address->sa_family == AF_INET6 && ((const struct sockaddr_in6*)address)->sin6_port == own.sin6_port) {
    confined_binds++;
    return bind(socket, (const struct sockaddr*)&own, sizeof own);
  }
  if (address->sa_family == AF_INET && ((const struct sockaddr_in*)address)->sin_port == own.sin6_port) {
    if (!IN6_IS_ADDR_V4MAPPED(&own.sin6_addr)) return errno = EAFNOSUPPORT, -1;
    struct sockaddr_in own4 = {.sin_family = AF_INET, .sin_port = own.sin6_port};
    memcpy(&own4.sin_addr, own.sin6_addr.s6_addr + 12, 4);
    confined_binds++;
    return bind(socket, (const struct sockaddr*)&own4, sizeof own4);
  }
  return bind(socket, address, length);
}

enum { max_slots = 32 };
static tfg_slot slots[max_slots];
static int slot_count;

// Sends binds of the port to the address, and returns in how many libraries.
int tfg_confine(const uint8_t address[16], uint16_t port) {
  own = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
  memcpy(&own.sin6_addr, address, 16);
  confined_binds = 0;
  slot_count = tfg_find_slots("libtensorflow", "bind", slots, max_slots);
  slot_count += tfg_find_slots("libgrpc", "bind", slots + slot_count, max_slots - slot_count);
  int redirected = 0;
  for (int i = 0; i < slot_count; i++) redirected += tfg_store(&slots[i], confined_bind);
  return redirected;
}

// Undoes tfg_confine, and returns how many binds it sent to the address.
int tfg_release(void) {
  for (; slot_count > 0; slot_count--) tfg_store(&slots[slot_count - 1], slots[slot_count - 1].original);
  return confined_binds;
}
#else
int tfg_confine(const uint8_t address[16], uint16_t port) { return 0; }
int tfg_release(void) { return 0; }
#endif
