namespace GcProgram;

sealed record Node(Node? Left, Node? Right);

/// What the scenarios share.
static class Heap
{
    /// Storing an object here keeps the JIT from putting it on the stack.
    public static object? Escaped;

    public static Node Tree(int depth) => depth == 0 ? new(null, null) : new(Tree(depth - 1), Tree(depth - 1));

    /// Allocates garbage until `count` more collections have happened.
    public static void Churn(int count)
    {
        for (int goal = GC.CollectionCount(0) + count; GC.CollectionCount(0) < goal;) Escaped = new byte[4000];
    }

    public static void Report()
    {
        // This waits for any background collection, so that traces end on a whole one.
        GC.Collect();
        Console.WriteLine($"gen2 collections: {GC.CollectionCount(2)}");
        Console.WriteLine($"collections: {GC.CollectionCount(0)}");
    }
}
