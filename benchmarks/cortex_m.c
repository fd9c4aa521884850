/* Firmware for QEMU's MPS2 boards, which runs a detector over samples.raw. It prints numbers in
 * hexadecimal: four for each event, and last the timer's ticks and the bytes of stack. */
#include "model.c"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define TIMER(offset) REGISTER(0x40000000 + (offset))
enum { STACK_WORDS = 1024, UNTOUCHED = 0x5a5a5a5a, WRITE = 4, EXIT = 0x18, FINISHED = 0x20026 };

__asm__(".section .samples, \"a\"\nsamples: .incbin \"samples.raw\"\nsamples_end:\n.text");
extern const int16_t samples[], samples_end[];

static uint32_t stack[STACK_WORDS] __attribute__((section(".stack"), aligned(8)));
static auricle_state state;

static void ask_host(uint32_t operation, uintptr_t argument)
{
    register uint32_t r0 __asm__("r0") = operation;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

static void print(uint32_t value)
{
    char text[10] = "        \n";
    for (int i = 7; i >= 0; i--, value /= 16) text[i] = "0123456789abcdef"[value % 16];
    ask_host(WRITE, (uintptr_t)text);
}

static void heard(const auricle_event *event)
{
    print((uint32_t)event->label);
    print(event->start);
    print(event->end);
    print((uint32_t)event->probability);
}

__attribute__((noinline)) static void listen(void)
{
    uint32_t ticks, unused = 0;
    auricle_reset(&state);
    TIMER(8) = TIMER(4) = UINT32_MAX; /* It counts down. */
    TIMER(0) = 1;
    auricle_push(&state, samples, (size_t)(samples_end - samples), heard);
    ticks = UINT32_MAX - TIMER(4);
    auricle_finish(&state, heard);
    while (((volatile uint32_t *)stack)[unused] == UNTOUCHED) unused++;
    print(ticks);
    print(4 * (STACK_WORDS - unused));
}

void start(void)
{
    REGISTER(0xE000ED88) |= 0xF << 20; /* Turns on the floating-point unit, if there is one. */
    for (int i = 0; i < STACK_WORDS - 16; i++) ((volatile uint32_t *)stack)[i] = UNTOUCHED;
    listen();
    ask_host(EXIT, FINISHED);
}

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*start)(void);
} vectors = {stack + STACK_WORDS, start};
