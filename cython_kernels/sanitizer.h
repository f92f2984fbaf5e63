/* What `make sanitize` adds to each kernel. In any other build this is a constant and two empty macros. */
#pragma once

#ifndef WORKBENCH_SANITIZE
#define GUARD 0
#define forbid(address, bytes) ((void)(bytes))
#define place_guard(address) ((void)0)
#else

#define GUARD 8
#define UNCHECKED __attribute__((no_sanitize("address"), optimize("O2"), noinline, unused))

void __asan_poison_memory_region(void const volatile *, __SIZE_TYPE__);
void *__asan_region_is_poisoned(void *, __SIZE_TYPE__);
#define forbid __asan_poison_memory_region

/* A NaN, so that it shows if it reaches a result. Adding 0 leaves its bits as they are. */
static const unsigned long long CANARY = 0x7ff8c0dec0dec0de;

UNCHECKED static void place_guard(void *address) {
    for (int i = 0; i < GUARD; i++) ((unsigned long long *)address)[i] = CANARY;
    forbid(address, 8 * GUARD);
}

/* A vector that starts inside an array may hang over its end, as long as it changes nothing there. */
UNCHECKED static int overhangs_intact_guard(void *address, __SIZE_TYPE__ size) {
    unsigned long long *guard = __asan_region_is_poisoned(address, size);
    int intact = 0;
    while (guard > (unsigned long long *)address && intact < GUARD && guard[intact] == CANARY) intact++;
    return intact == GUARD;
}

/* setup.py has the linker send the reports on vectors here first. */
#define FILTER(access, size, parameters, arguments)                                        \
    void __real___asan_report_##access##_noabort parameters;                               \
    UNCHECKED __attribute__((visibility("hidden")))                                        \
    void __wrap___asan_report_##access##_noabort parameters {                              \
        if (!overhangs_intact_guard(at, size)) __real___asan_report_##access##_noabort arguments; \
    }
FILTER(load16, 16, (void *at), (at))
FILTER(store16, 16, (void *at), (at))
FILTER(load_n, size, (void *at, __SIZE_TYPE__ size), (at, size))
FILTER(store_n, size, (void *at, __SIZE_TYPE__ size), (at, size))

/* Cython prints an exception that leaves a `noexcept` function, calls this, and goes on. */
__attribute__((visibility("hidden"))) void __wrap_PyErr_WriteUnraisable(void *where) { __builtin_trap(); }

#endif
