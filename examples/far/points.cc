// An array of structures that straddles 8 GiB, through pointers that behave as C++'s own do.
//
//   rivet run -march=rv32imac_xfar examples/far/points.cc
#include <rivet_far.h>
#include <stdio.h>

struct Point {
    int x;
    short y;
};

int main() {
    rivet::far<Point> points(0x200000000 - 2 * sizeof(Point)), end = points + 4;
    for (int i = 0; i < 4; i++) points[i] = Point{i, short(10 * i)};

    int sum = 0;
    for (auto p = points; p < end; ++p) {
        *p.member(&Point::y) += 1;
        sum += p->x + p->y;
    }
    printf("%d points, sum %d, up to %#llx\n", int(end - points), sum, (unsigned long long)end.address());
}
