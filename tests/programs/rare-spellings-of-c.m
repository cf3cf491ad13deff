%:include <iso646.h>
#include <stdio.h>
%:define JOIN(a, b) a %:%: b

int main(void) <%
    int list<:2:> = <% 1, JOIN(2, 0) %>;
    const int fixed = 3;
    __typeof_unqual__(fixed) free = fixed;
    free xor_eq 1;
    __auto_type *second = &list<:1:>;
    const __auto_type *const *outer = &second;
    int a = 0, b = 0;
    __builtin_choose_expr(0, a, b) = 5;
    __builtin_choose_expr(1, a, b)++;
    int *chosen = &__builtin_choose_expr(1, a, b);
    *chosen += 1;
    printf("%d %d %d %d %d %d\n", *second, **outer, free, a, b, a and not (b bitand 2));
%>
