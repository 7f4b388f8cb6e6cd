/* What every translated program needs. The translation defines MARGIN and program(), and the runner CELLS. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define APART static __attribute__((noinline))
#define FAILURE static __attribute__((noinline, noreturn, cold))

typedef uint32_t cell;

static cell tape[MARGIN + CELLS + MARGIN];

/* The runner turns these two exit codes into messages. */
FAILURE void off_left(void) { exit(3); }
FAILURE void off_right(void) { exit(4); }

static cell input(void) {
    int byte = getchar();
    return byte == EOF ? 0 : byte;
}

APART void add_all(long p, const long long *offsets_and_amounts, long count) {
    for (long i = 0; i < count; i++) tape[p + MARGIN + offsets_and_amounts[2 * i]] += offsets_and_amounts[2 * i + 1];
}

APART long program(long p);

int main(void) {
    setvbuf(stdout, NULL, _IOLBF, BUFSIZ); /* so that a long run shows each line when it is printed */
    program(0);
    return fflush(stdout) || ferror(stdout);
}
