/* A qemu plugin that counts a process's instructions and system calls, in a file named after its pid.
 * Debian ships no qemu-plugin.h, so the few functions used are declared here, as in qemu 7.2. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct block;
size_t qemu_plugin_tb_n_insns(const struct block *);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, struct block *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct block *, void (*)(unsigned, void *), int flags, void *data);
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t id, void (*)(uint64_t, unsigned, int64_t, int64_t));

int qemu_plugin_version = 1;
static _Atomic uint64_t *counts;
enum { INSTRUCTIONS, SYSTEM_CALLS, COUNTERS };

static void count_instructions(unsigned cpu, void *length) { counts[INSTRUCTIONS] += (uintptr_t)length; }

static void count_system_call(uint64_t id, unsigned cpu, int64_t number, int64_t result) { counts[SYSTEM_CALLS]++; }

static void instrument_block(uint64_t id, struct block *block) {
    qemu_plugin_register_vcpu_tb_exec_cb(block, count_instructions, 0, (void *)qemu_plugin_tb_n_insns(block));
}

/* The one argument is directory=PATH. */
int qemu_plugin_install(uint64_t id, const void *information, int count, char **arguments) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%d", strchr(arguments[0], '=') + 1, getpid());
    int file = open(path, O_RDWR | O_CREAT, 0600);
    if (file < 0 || ftruncate(file, COUNTERS * sizeof *counts)) return 1;
    counts = mmap(NULL, COUNTERS * sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    qemu_plugin_register_vcpu_tb_trans_cb(id, instrument_block);
    qemu_plugin_register_vcpu_syscall_ret_cb(id, count_system_call);
    return counts == MAP_FAILED;
}
