/* A qemu plugin that prints how many instructions a program of one thread has executed. */
#include <stdint.h>
#include <stdio.h>

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*callback)(uint64_t, void *));
void qemu_plugin_register_vcpu_tb_exec_cb(void *block, void (*callback)(unsigned, void *), int flags, void *data);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*callback)(uint64_t, void *), void *data);
size_t qemu_plugin_tb_n_insns(void *block);

int qemu_plugin_version = 1;
static uint64_t total;

static void executed(unsigned cpu, void *length) { total += (uintptr_t)length; }
static void report(uint64_t id, void *unused) { fprintf(stderr, "%lu\n", total); }

static void translated(uint64_t id, void *block) {
    qemu_plugin_register_vcpu_tb_exec_cb(block, executed, 0, (void *)qemu_plugin_tb_n_insns(block));
}

int qemu_plugin_install(uint64_t id, const void *info, int count, char **arguments) {
    qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
    qemu_plugin_register_atexit_cb(id, report, NULL);
    return 0;
}
