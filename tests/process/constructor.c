/* A module whose constructor calls the program, while dlopen holds the loader's lock. */
void while_loading(void);

__attribute__((constructor)) static void construct(void) {
    while_loading();
}
