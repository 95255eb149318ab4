// Exceptions, virtual calls, thread-local state and a loop to vectorise.
extern "C" int twice(int x) {
    return 2 * x;
}

struct Shape {
    virtual ~Shape() {}
    virtual long double area() const { return 1.5L; }
};
thread_local Shape unit;
Shape *first = new Shape;

long double guarded(Shape &shape) {
    try {
        Shape local;
        return shape.area() + unit.area();
    } catch (int code) {
        throw code + 1;
    }
}

int sum(const short *p, int n) {
    int total = 0;
    for (int i = 0; i < n; i++) total += p[2 * i] * p[2 * i + 1];
    return total;
}
