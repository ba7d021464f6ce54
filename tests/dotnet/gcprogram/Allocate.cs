namespace GcProgram.Scenarios;

/// `allocate=N`: builds N trees of 2,047 objects, of which the last few stay alive.
static class Allocate
{
    public static void Run(string? count)
    {
        var recent = new Node[16];
        for (int i = int.Parse(count!); i > 0; i--) recent[i % recent.Length] = Heap.Tree(10);
    }
}
