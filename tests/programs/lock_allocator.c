/* A program with an allocator of its own, which locks, and is in use before any constructor. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER;
static _Alignas(16) char heap[1 << 22];
static size_t used, locked;

void *malloc(size_t size)
{
    pthread_mutex_lock(&heap_lock);
    void *block = heap + used;
    used += (size + 31) & ~(size_t)15;
    locked++;
    pthread_mutex_unlock(&heap_lock);
    return block;
}

void *calloc(size_t nmemb, size_t size)
{
    return malloc(nmemb * size);
}

void *realloc(void *ptr, size_t size)
{
    return memmove(malloc(size), ptr ? ptr : heap, size);
}

void free(void *ptr)
{
    (void)ptr;
}

static void *allocate(void *argument)
{
    for (int turn = 0; turn < 1000; turn++)
        free(malloc(8));
    return argument;
}

static void allocate_early(void)
{
    allocate(NULL);
}

__attribute__((section(".preinit_array"), used)) static void (*const early)(void) = allocate_early;

/* Prints how often the lock was taken. */
int main(void)
{
    pthread_t threads[4];

    for (int thread = 0; thread < 4; thread++)
        pthread_create(&threads[thread], NULL, allocate, NULL);
    for (int thread = 0; thread < 4; thread++)
        pthread_join(threads[thread], NULL);
    setvbuf(stdout, NULL, _IONBF, 0);
    printf("%zu\n", locked);
    return 0;
}
