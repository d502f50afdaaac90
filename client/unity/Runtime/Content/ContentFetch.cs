using System;
using System.Collections.Generic;
using System.Net.Security;
using System.Threading;
using Muster.V1;

namespace Muster
{
    /// <summary>
    /// Gets the data that a server has named, from memory, the cache folder or the network. The disk and the
    /// network are used on a thread of its own. No member blocks or throws; use them from one thread.
    /// </summary>
    sealed class ContentFetch
    {
        /// <summary>How many versions stay in memory, and in a folder.</summary>
        public const int KeptVersions = 4;

        const int TurnPollMs = 10;

        // The whole process shares these, so that many clients download a version once. The newest is last.
        static readonly List<Edition> recent = new List<Edition>();

        readonly ContentDownload download;
        volatile bool done; // publishes the next two
        GameData data;
        Error error;

        /// <param name="offer">From SignedIn or Joined. It is not kept. With null, Data is null at the first Poll.</param>
        /// <param name="cacheFolder">Null for none.</param>
        /// <param name="checkCertificate">Null for the system's authorities. It runs on another thread.</param>
        /// <param name="stallMs">How long a download may bring nothing.</param>
        public ContentFetch(Content offer, string cacheFolder, RemoteCertificateValidationCallback checkCertificate = null, int stallMs = 20000)
        {
            if (offer == null)
            {
                done = true;
                return;
            }
            if (!ContentFolder.IsDigest(offer.Digest) || offer.Size > GameData.MaxSize)
            {
                Fail(Code.BadFrame, "the server names game data with a malformed digest or size");
                return;
            }
            var folder = new ContentFolder(cacheFolder);
            Edition edition = EditionOf(offer.Digest);
            string url = offer.Url;
            int size = (int)offer.Size;
            if ((data = edition.Data) != null)
            {
                done = true;
                if (folder.Keeps) ThreadPool.QueueUserWorkItem(_ => folder.Keep(edition.Digest, edition.Data.Packed, false));
                return;
            }
            download = new ContentDownload(checkCertificate, stallMs);
            try
            {
                new Thread(() => Run(edition, folder, url, size)) { IsBackground = true, Name = "Muster content" }.Start();
            }
            catch (SystemException e)
            {
                Fail(Code.Internal, "cannot start a thread for the game's data: " + e.Message);
            }
        }

        /// <summary>The data, once Poll has returned true with no Error. It is null if the game has none.</summary>
        public GameData Data { get; private set; }

        /// <summary>Why it failed, once Poll has returned true: Unavailable, VersionMismatch, BadFrame or Internal.</summary>
        public Error Error { get; private set; }

        /// <summary>Returns whether it has ended. It allocates nothing.</summary>
        public bool Poll()
        {
            if (!done) return false;
            Data = data;
            Error = error;
            return true;
        }

        /// <summary>Stops a download, which then soon ends with Unavailable.</summary>
        public void Cancel()
        {
            if (!done) download.Cancel();
        }

        static Edition EditionOf(string digest)
        {
            lock (recent)
            {
                Edition edition = recent.Find(e => e.Digest == digest) ?? new Edition { Digest = digest };
                recent.Remove(edition);
                recent.Add(edition);
                if (recent.Count > KeptVersions) recent.RemoveAt(0);
                return edition;
            }
        }

        void Run(Edition edition, ContentFolder folder, string url, int size)
        {
            try
            {
                while (!Monitor.TryEnter(edition)) download.Pause(TurnPollMs);
                try
                {
                    bool downloaded = false;
                    if (edition.Data == null)
                    {
                        byte[] packed = folder.Read(edition.Digest);
                        downloaded = packed == null;
                        edition.Data = new GameData(packed ?? download.Get(url, size, edition.Digest), edition.Digest);
                    }
                    folder.Keep(edition.Digest, edition.Data.Packed, downloaded);
                }
                finally
                {
                    Monitor.Exit(edition);
                }
                data = edition.Data;
                done = true;
            }
            catch (GameDataException e)
            {
                Fail(Code.VersionMismatch, "the game's data cannot be read: " + e.Message);
            }
            catch (Exception e) // one that left the thread would end the process
            {
                Fail(Code.Unavailable, $"cannot download the game's data from {url}: {e.Message}");
            }
        }

        void Fail(Code code, string message)
        {
            error = new Error { Code = code, Message = message };
            done = true;
        }

        // Whoever holds its lock fetches it.
        sealed class Edition
        {
            public string Digest;
            public volatile GameData Data;
        }
    }
}
