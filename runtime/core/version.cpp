#include <sylvite/sylvite.h>

const char* sylvite_version(void) { return SYLVITE_VERSION; }
