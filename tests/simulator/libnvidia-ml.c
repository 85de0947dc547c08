/* Stands in for NVML. Each value of a card is a file, $SIMULATED_NVML/UUID/name, that tests read and write.
 * A missing file is a call that the card does not support. The folder is /run/rig-nvml by default. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SUCCESS = 0, NOT_SUPPORTED = 3, NO_PERMISSION = 4, AUTOMATIC = 0 };
typedef struct { unsigned id, scope; long long time, latency; int type, result; unsigned long long value; } field;

static FILE * open_value(const char * card, const char * name, const char * mode) {
    char path[512];
    snprintf(path, sizeof path, "%s/%s/%s", getenv("SIMULATED_NVML") ?: "/run/rig-nvml", card, name);
    return fopen(path, mode);
}

static int get(const char * card, const char * name, unsigned * value) {
    FILE * file = open_value(card, name, "r");
    const int found = file && fscanf(file, "%u", value) == 1;
    if (file) fclose(file);
    return found ? SUCCESS : NOT_SUPPORTED;
}

static int set(const char * card, const char * name, unsigned value) {
    unsigned refuses;
    FILE * file = get(card, "refuses", &refuses) == SUCCESS ? NULL : open_value(card, name, "w");
    if (!file) return NO_PERMISSION;
    fprintf(file, "%u\n", value);
    return fclose(file);
}

int nvmlInitWithFlags(unsigned flags) { return set(".", "open", 1); }
int nvmlShutdown(void) { return set(".", "open", 0); }
const char * nvmlErrorString(int code) { return "simulated"; }

int nvmlDeviceGetHandleByUUID(const char * uuid, char ** card) {
    static char known[16][64];
    int index = 0;
    while (known[index][0] && strcmp(known[index], uuid)) index++;
    *card = strncpy(known[index], uuid, 63);
    return SUCCESS;
}

int nvmlDeviceGetTemperature(char * card, int sensor, unsigned * value) {
    unsigned hangs;
    while (get(card, "hangs", &hangs) == SUCCESS) sleep(1);
    return get(card, "celsius", value);
}

int nvmlDeviceGetFieldValues(char * card, int count, field * fields) {
    fields->result = get(card, "memory_celsius", (unsigned *) &fields->value);
    return SUCCESS;
}

int nvmlDeviceGetPowerUsage(char * card, unsigned * value) { return get(card, "milliwatts", value); }
int nvmlDeviceGetUtilizationRates(char * card, unsigned * value) { return get(card, "busy", value); }
int nvmlDeviceGetCurrentClocksThrottleReasons(char * card, unsigned * value) { return get(card, "throttle", value); }
int nvmlDeviceGetPowerManagementLimit(char * card, unsigned * value) { return get(card, "limit", value); }
int nvmlDeviceSetPowerManagementLimit(char * card, unsigned value) { return set(card, "limit", value); }
int nvmlDeviceGetNumFans(char * card, unsigned * count) { *count = 1; return SUCCESS; }
int nvmlDeviceGetFanSpeed_v2(char * card, unsigned fan, unsigned * value) { return get(card, "fan", value); }
int nvmlDeviceGetTargetFanSpeed(char * card, unsigned fan, unsigned * value) { return get(card, "fan", value); }
int nvmlDeviceSetFanSpeed_v2(char * card, unsigned fan, unsigned value) { return set(card, "fan", value); }
int nvmlDeviceSetDefaultFanSpeed_v2(char * card, unsigned fan) { return set(card, "fan", AUTOMATIC); }
