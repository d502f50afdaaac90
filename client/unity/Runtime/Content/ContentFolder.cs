using System;
using System.IO;
using System.Linq;

namespace Muster
{
    /// <summary>
    /// Keeps downloads by their digests, as the Go SDK does. It is only a cache, so a full or read-only disk
    /// fails nothing. With no path, it keeps nothing.
    /// </summary>
    sealed class ContentFolder
    {
        const string Suffix = ".bundle", PartSuffix = ".part";

        readonly string path;

        public ContentFolder(string path) { this.path = path; }

        public bool Keeps { get { return !string.IsNullOrEmpty(path); } }

        public static bool IsDigest(string text) { return text.Length == 64 && text.All(c => c >= '0' && c <= '9' || c >= 'a' && c <= 'f'); }

        /// <summary>Returns null for a file that is missing or damaged.</summary>
        public byte[] Read(string digest)
        {
            byte[] packed = null;
            Try(() =>
            {
                var file = new FileInfo(Path.Combine(path, digest + Suffix));
                if (file.Exists && file.Length <= GameData.MaxSize) packed = File.ReadAllBytes(file.FullName);
            });
            return packed != null && GameData.DigestOf(packed) == digest ? packed : null;
        }

        /// <summary>Marks the file as used. It writes it if it is missing, or if anew says that it is bad.</summary>
        public void Keep(string digest, byte[] packed, bool anew)
        {
            Try(() =>
            {
                string file = Path.Combine(path, digest + Suffix), part = Path.Combine(path, $"{digest}.{Guid.NewGuid():N}{PartSuffix}");
                if (!anew && File.Exists(file))
                {
                    File.SetLastWriteTimeUtc(file, DateTime.UtcNow);
                    return;
                }
                Directory.CreateDirectory(path);
                try
                {
                    File.WriteAllBytes(part, packed);
                    File.Delete(file);
                    File.Move(part, file);
                }
                finally
                {
                    File.Delete(part);
                }
                Prune();
            });
        }

        // Removes the versions that were used longest ago, and what a killed app left half written. It removes no file of another's.
        void Prune()
        {
            FileInfo[] ours = new DirectoryInfo(path).GetFiles().Where(f => IsDigest(f.Name.Split('.')[0])).ToArray();
            var old = ours.Where(f => f.Name.Substring(64) == Suffix).OrderByDescending(f => f.LastWriteTimeUtc).Skip(ContentFetch.KeptVersions);
            var abandoned = ours.Where(f => f.Extension == PartSuffix && f.LastWriteTimeUtc < DateTime.UtcNow.AddHours(-1));
            foreach (FileInfo file in old.Concat(abandoned)) Try(file.Delete);
        }

        void Try(Action useDisk)
        {
            try
            {
                if (Keeps) useDisk();
            }
            catch (Exception e) when (e is IOException || e is UnauthorizedAccessException || e is ArgumentException ||
                e is NotSupportedException || e is System.Security.SecurityException)
            {
            }
        }
    }
}
