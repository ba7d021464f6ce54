namespace GcProgram.Scenarios;

/// `ephemeral[=N]`: N collections that allocation causes, with some survivors.
static class Ephemeral
{
    public static void Run(string? count)
    {
        var survivors = new Node[4];
        for (int i = 0; i < int.Parse(count ?? "5"); i++)
        {
            survivors[i % survivors.Length] = Heap.Tree(10);
            Heap.Churn(1);
        }
    }
}
