using System;
using System.Linq;
using System.Net.Security;
using System.Threading;
using Muster.V1;

namespace Muster.Tests
{
    // The C# end of csharp_fetch_test.go.
    public static class Fetch
    {
        // Takes a URL, a digest, a size, a folder and a way, and prints the version or the error.
        [Test]
        public static void Once(string[] args)
        {
            var offer = new Content { Url = args[0], Digest = args[1], Size = uint.Parse(args[2]) };
            string way = args[4];
            RemoteCertificateValidationCallback check = null;
            if (way == "trusting") check = (sender, certificate, chain, errors) => true;
            var fetches = Enumerable.Range(0, way == "many" ? 8 : 1).Select(_ => new ContentFetch(offer, args[3], check, way == "impatient" ? 100 : 600000)).ToArray();
            if (way == "cancelled")
            {
                Console.ReadLine();
                fetches[0].Cancel();
            }
            while (!fetches.All(fetch => fetch.Poll())) Thread.Sleep(1);
            ContentFetch first = fetches[0];
            Console.Write(first.Error == null ? first.Data.Version : first.Error.Code + ": " + first.Error.Message);
            if (first.Error != null) return;

            var again = new ContentFetch(offer, null);
            Check.True(again.Poll() && again.Data == first.Data && fetches.All(fetch => fetch.Data == first.Data), "the process shares one copy");
            var none = new ContentFetch(null, null);
            none.Cancel();
            Check.True(none.Poll() && none.Data == null && none.Error == null, "a game may have no data");
        }
    }
}
