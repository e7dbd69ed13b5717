/* The 2.3 and 3.1 metastores and parts of YARN have no authentication and no setting for their address.
 * Preloading this turns their bind to every interface into a bind to 127.0.0.1. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <netinet/in.h>
#include <string.h>

typedef int bind_function(int, const struct sockaddr *, socklen_t);

int bind(int descriptor, const struct sockaddr *requested, socklen_t length) {
    bind_function *real_bind = (bind_function *)dlsym(RTLD_NEXT, "bind");
    struct sockaddr_in ipv4;

    if (length != sizeof ipv4 || requested->sa_family != AF_INET) {
        return real_bind(descriptor, requested, length);
    }
    memcpy(&ipv4, requested, sizeof ipv4);
    if (ipv4.sin_addr.s_addr == htonl(INADDR_ANY)) {
        ipv4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    }
    return real_bind(descriptor, (const struct sockaddr *)&ipv4, length);
}
