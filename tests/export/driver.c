#include "segmenter.c"

#include <stdio.h>

int main(void) {
    static float pixels[1 << 16];
    static int32_t labels[1 << 16];
    for (int width, height, channels; scanf("%d %d %d", &width, &height, &channels) == 3;) {
        for (int i = 0; i < width * height * channels; i++) {
            if (scanf("%f", &pixels[i]) != 1) return 1;
        }
        if (evoseg_segment(pixels, width, height, channels, labels) < 0) {
            printf("failed");
        } else {
            for (int i = 0; i < width * height; i++) printf("%d ", labels[i]);
        }
        printf("\n");
    }
}
