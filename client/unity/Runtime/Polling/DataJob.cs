using Muster.V1;

namespace Muster
{
    /// <summary>A ContentFetch as an operation.</summary>
    sealed class DataJob : IPolled
    {
        readonly Operation<GameData> operation = new Operation<GameData>();
        readonly ContentFetch fetch;

        DataJob(ContentFetch fetch) { this.fetch = fetch; }

        /// <summary>Gives null for a game without data. What is at hand costs no Poll.</summary>
        public static Operation<GameData> Start(MusterClient client, Content offer)
        {
            var job = new DataJob(new ContentFetch(offer, client.Options.ContentCache, client.Options.CheckCertificate));
            if (job.Poll()) client.Loop.Add(job);
            return job.operation;
        }

        public bool Poll()
        {
            if (!fetch.Poll()) return true;
            if (fetch.Error != null) operation.End(new MusterException(fetch.Error));
            else operation.Succeed(fetch.Data);
            return false;
        }

        public void Dispose() => fetch.Cancel();
    }
}
